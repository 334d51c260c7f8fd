#include "report/run_record.hpp"

#include <algorithm>
#include <chrono>
#include <map>

#include "base/interrupt.hpp"
#include "lake/writer_lock.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"
#include "report/run_json.hpp"

namespace hw::report {
namespace {

const Code kNotLogged{
    "HW1505", "a run was not entered in the lake's log",
    "`headwater runs` reads the table `headwater_runs` in the catalog's database. The run itself is "
    "not affected. Its record stays in .headwater/runs, and the next run from this folder enters it."};

/// The entry of a run whose process is gone.
lake::RunEntry as_ended(lake::RunEntry entry) {
  Json summary = Json::parse(entry.summary);
  if (!entry.has_ended) summary["status"] = "interrupted";
  entry.summary = summary.dump();
  entry.has_ended = true;
  return entry;
}

}  // namespace

RunRecorder::RunRecorder(const std::filesystem::path& project_root, std::string target, std::string run_id,
                         bool is_whole)
    : pending_(project_root, target),
      target_(std::move(target)),
      is_whole_(is_whole),
      order_(
          std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()).time_since_epoch().count()),
      report_{std::move(run_id), now()} {
  keep();
}

lake::RunEntry RunRecorder::entry() const {
  run::RunReport timed{report_.run_id, report_.started_at, clock_.seconds(), report_.nodes};
  const Json whole = run_summary_json(timed);
  const Json summary{{"run_id", timed.run_id},      {"status", status_},         {"started_at", whole["started_at"]},
                     {"seconds", whole["seconds"]}, {"counts", whole["counts"]}, {"target", target_},
                     {"whole", is_whole_}};
  // So that a run in which nothing changed takes next to no room.
  Json skipped = Json::array();
  std::erase_if(timed.nodes, [&](const run::NodeResult& node) {
    const bool is_idle = node.status == run::Status::Skipped && node.diagnostics.empty() && node.sinks.empty();
    if (is_idle && !is_whole_) skipped.push_back(node.name.str());
    return is_idle;
  });
  Json details{{"diagnostics", diagnostics_json(diagnostics_)}, {"nodes", array_of(timed.nodes, node_result_json)}};
  if (!skipped.empty()) details["skipped"] = std::move(skipped);
  return {timed.run_id, order_, status_ != "running", to_text(summary, false), to_text(details, false)};
}

void RunRecorder::keep() {
  try {
    pending_.keep(entry());
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the lake's log may still take it
  }
}

void RunRecorder::operator()(const run::Event& event) {
  if (const auto* message = std::get_if<run::event::Message>(&event)) diagnostics_.push_back(message->diagnostic);
  if (const auto* finished = std::get_if<run::event::RunFinished>(&event)) report_ = finished->report;
  if (const auto* committed = std::get_if<run::event::Committed>(&event)) {
    report_ = committed->report();
    keep();
  }
}

void RunRecorder::end(const std::exception* failure) {
  if (status_ != "running") return;
  status_ = failure == nullptr && report_.succeeded() && !report_.is_refused ? "succeeded" : "failed";
  if (dynamic_cast<const Interrupted*>(failure) != nullptr) {
    status_ = "interrupted";
  } else if (failure != nullptr) {
    diagnostics_.push_back(to_diagnostic(*failure));
  }
  keep();
}

std::optional<Diagnostic> RunRecorder::log(lake::Lake& locked) {
  const DeferInterrupt whole_or_not;
  try {
    std::vector<lake::RunEntry> entries;
    for (const auto& other : pending_.read()) {
      if (other.run_id != report_.run_id && !pending_.is_alive(other.run_id)) entries.push_back(as_ended(other));
    }
    entries.push_back(entry());
    locked.rollback();
    lake::log_runs(locked, entries);
    for (const auto& logged : entries) {
      if (logged.has_ended) pending_.forget(logged.run_id);
    }
    is_logged_ = entries.back().has_ended;
    return std::nullopt;
  } catch (const std::exception& fault) {
    return warning(kNotLogged, std::string("this run was not entered in the lake's log: ") + fault.what());
  }
}

void RunRecorder::log_if_free(const project::Project& project) {
  if (is_logged_ || interrupted()) return;
  try {
    // Opening a lake to write would create it.
    if (lake::Lake::open(project)) log(*lake::Lake::open(project, {lake::Access::Write, Duration(0)}));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it stays pending, for the next run to enter
  }
}

Json RunHistory::summary_of(const lake::RunEntry& entry, bool is_pending) const {
  const auto holds_the_lake = [&] {
    return lake::last_logged_run(*lake_) == entry.run_id &&
           lake::has_writer(lake_->connection().database(), lake::catalog_of(*project_));
  };
  const bool is_over = entry.has_ended || !(is_pending ? pending_.is_alive(entry.run_id) : holds_the_lake());
  return Json::parse(is_over ? as_ended(entry).summary : entry.summary);
}

Json RunHistory::list(std::int64_t limit) const {
  // A run leaves this folder only once it has ended in the log, so in this order none is missed.
  std::map<std::pair<std::int64_t, std::string>, Json, std::greater<>> runs;
  for (const auto& entry : pending_.read()) runs[{entry.order, entry.run_id}] = summary_of(entry, true);
  for (const auto& entry : lake_ != nullptr ? lake::read_runs(*lake_, limit) : std::vector<lake::RunEntry>()) {
    Json& known = runs[{entry.order, entry.run_id}];
    if (known.is_null() || entry.has_ended) known = summary_of(entry, false);
  }
  Json list = Json::array();
  for (auto run = runs.begin(); run != runs.end() && std::ssize(list) < limit; ++run) list.push_back(run->second);
  return list;
}

std::optional<Json> RunHistory::find(const std::string& run_id) const {
  const auto pending = pending_.read();
  const auto here = std::ranges::find(pending, run_id, &lake::RunEntry::run_id);
  auto entry = lake_ != nullptr ? lake::read_run(*lake_, run_id) : std::nullopt;
  const bool is_pending = here != pending.end() && !(entry && entry->has_ended);
  if (is_pending) entry = *here;
  if (!entry) return std::nullopt;
  Json json = document();
  json.update(summary_of(*entry, is_pending));
  json.update({{"diagnostics", Json::array()}, {"nodes", Json::array()}});
  if (!entry->details.empty()) json.update(Json::parse(entry->details));
  return json;
}

}  // namespace hw::report
