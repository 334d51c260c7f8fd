#include "run/resident.hpp"

#include <algorithm>

#include "base/interrupt.hpp"
#include "run/decide/decide.hpp"
#include "run/freshness.hpp"
#include "run/logs/slots.hpp"
#include "run/session.hpp"

namespace hw::run {
namespace {

/// DuckDB and DuckLake cache files and schemas for as long as an instance lives.
constexpr int kMostRunsOfOneInstance = 50;

std::vector<bool> admitted_nodes(const project::Project& project, const Request& request) {
  std::vector<bool> admitted;
  for (const auto& node : project.nodes) admitted.push_back(!request.admits || request.admits(node.name));
  return admitted;
}

}  // namespace

bool Resident::has_lake() {
  if (lake_ && !lake_->is_as_left()) close();
  return lake_ != nullptr;
}

Context Resident::context_of(const project::Project& project, const Checked& checked) {
  if (!state_) state_ = lake::read_state(*lake_);
  return {project, checked.analysis, checked.options, lake::Journal(nullptr, *state_, "")};
}

bool Resident::is_idle(const project::Project& project, const Request& request) {
  if (!has_lake()) return false;
  const auto checked = checked_.find({request.selectors.include, request.selectors.exclude});
  if (checked == checked_.end() || checked->second.admitted != admitted_nodes(project, request)) return false;
  try {
    Context context = context_of(project, checked->second);
    context.quiet = quiet_sources(context, *lake_);
    duck::Connection connection = lake_->connect();
    for (const NodeId id : context.analysis->order) {
      if (context.options.selected[id]) {
        const Decision decision = decide(context, id, observe(context, id, connection));
        if (decision.builds() || decision.checks_windows) return false;
      }
      follow_view(context, id);
    }
    return true;
  } catch (const Failure&) {
    throw_if_interrupted();
    return false;  // a run will say why
  }
}

Resident::Ages Resident::overdue(const project::Project& project) {
  const Checked everything{.options = {.selected = std::vector<bool>(project.nodes.size(), true)}};
  const std::unique_ptr<lake::Lake> own = has_lake() ? nullptr : lake::Lake::open(project);
  const Context context = lake_ ? context_of(project, everything)
                                : Context{project, nullptr, everything.options,
                                          lake::Journal(nullptr, own ? lake::read_state(*own) : lake::LakeState(), "")};
  Plan plan;
  for (const auto& node : project.nodes) {
    if (node.freshness) plan.nodes.push_back({.name = node.name, .freshness = node.freshness});
  }
  mark_overdue(context, table_ages(context, lake_ ? lake_.get() : own.get()), plan);
  Ages tables;
  for (const auto& node : plan.nodes) {
    if (node.is_overdue) tables[node.name] = node.fresh_at;
  }
  return tables;
}

std::vector<SlotState> Resident::slots(const project::Project& project) {
  return has_lake() ? slot_states(project, *lake_) : std::vector<SlotState>();
}

void Resident::close() {
  checked_.clear();
  state_.reset();
  lake_.reset();
}

std::unique_ptr<lake::Lake> Resident::open_lake(const project::Project& project, const lake::OpenOptions& access) {
  state_.reset();
  if (lake_ && can_keep_ && ++runs_ < kMostRunsOfOneInstance && lake_->relock(project, access)) return std::move(lake_);
  if (!has_lake()) checked_.clear();
  lake_.reset();
  runs_ = 0;
  auto lake = lake::Lake::open(project, access);
  // A front end's hooks may attach databases and change settings.
  can_keep_ = lake->has_bookkeeping() && !project.front_end;
  return lake;
}

void Resident::keep(Session& session, const Request& request, const RunReport& report) {
  analyser = session.context->analyser;
  lake_ = std::move(session.lake);
  lake_->unlock();
  const std::pair key{request.selectors.include, request.selectors.exclude};
  checked_.erase(key);
  if (report.succeeded())
    checked_[key] = {session.context->analysis, session.options, admitted_nodes(session.project, request)};
}

}  // namespace hw::run
