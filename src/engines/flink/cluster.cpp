#include "engines/flink/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace hw::engines::flink {
namespace {

using Json = nlohmann::json;

constexpr std::chrono::milliseconds kFirstPoll{10};
constexpr std::chrono::milliseconds kSlowestPoll{250};
constexpr std::chrono::minutes kStatementTimeout{15};
constexpr std::chrono::minutes kEndTimeout{5};

/// What a reply lacks is empty, as are the parts of that.
const Json& member(const Json& object, const char* key) {
  static const Json kAbsent;
  return object.is_object() && object.contains(key) ? object.at(key) : kAbsent;
}

std::string text_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::int64_t number_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_number() ? value.get<std::int64_t>() : -1;
}

/// A handle or a job's id, which will be part of a URL.
std::string identifier(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789abcdef-") != std::string::npos)
    throw Failure(kUnreachable, "the server did not answer as Flink's SQL gateway does", {},
                  "check the engine's `url`");
  return text;
}

class GatewaySession {
 public:
  GatewaySession(const Rest& gateway, Properties settings) : gateway_(gateway) {
    // Else it tries a job manager that is down for a minute, and gives a large savepoint no longer than that.
    settings.insert({{"rest.retry.max-attempts", "2"}, {"client.timeout", "10min"}});
    const Json opened = gateway.post("/v1/sessions", {{"sessionName", "headwater"}, {"properties", settings}});
    path_ = "/v1/sessions/" + identifier(text_at(opened, "sessionHandle"));
  }
  ~GatewaySession() { gateway_.discard(path_); }
  GatewaySession(const GatewaySession&) = delete;
  GatewaySession& operator=(const GatewaySession&) = delete;

  [[nodiscard]] Json properties() const { return member(gateway_.get(path_), "properties"); }

  /// Each row's fields.
  std::vector<Json> execute(const std::string& statement) const {
    const Json started = gateway_.post(path_ + "/statements", {{"statement", statement}});
    const std::string results =
        fmt::format("{}/operations/{}/result/", path_, identifier(text_at(started, "operationHandle")));
    const auto deadline = std::chrono::steady_clock::now() + kStatementTimeout;
    std::vector<Json> rows;
    auto pause = kFirstPoll;
    for (int page = 0; std::chrono::steady_clock::now() < deadline;) {
      const Json reply = gateway_.get(results + std::to_string(page));
      const Json& data = member(member(reply, "results"), "data");
      for (const Json& row : data) rows.push_back(member(row, "fields"));
      const std::string kind = text_at(reply, "resultType");
      if (kind == "EOS") return rows;
      if (kind == "PAYLOAD") ++page;
      if (data.empty()) pause_for(pause = std::min(pause * 2, kSlowestPoll));
    }
    throw Failure(kUnreachable, "Flink's gateway did not finish a statement in 15 minutes");
  }

  std::vector<Json> run(const Script& script, std::string_view prefix = "") const {
    for (const auto& table : script.tables) execute(table);
    return execute(std::string(prefix) + script.statement);
  }

 private:
  const Rest& gateway_;
  std::string path_;
};

std::string field_of(const Json& row, std::size_t index) {
  return row.is_array() && index < row.size() && row[index].is_string() ? row[index].get<std::string>() : "";
}

/// Where the gateway has the job manager on its own machine, that is the gateway's host.
Address jobmanager_behind(const Address& gateway, const Json& properties) {
  std::string host = text_at(properties, "rest.address");
  if (host.empty()) host = text_at(properties, "jobmanager.rpc.address");
  if (contains_name({"", "localhost", "127.0.0.1", "0.0.0.0"}, host)) {
    host = gateway.origin.substr(gateway.origin.find("//") + 2);
    if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
  }
  return {fmt::format("{}://{}:{}",
                      iequals(text_at(properties, "security.ssl.rest.enabled"), "true") ? "https" : "http", host,
                      parse_integer(text_at(properties, "rest.port")).value_or(8081))};
}

}  // namespace

Cluster::Cluster(Settings settings)
    : settings_(std::move(settings)),
      gateway_(settings_.gateway, fmt::format("the gateway of `{}`", settings_.name), settings_.span,
               "start Flink's SQL gateway, or correct `url`") {}

const Rest& Cluster::jobmanager() {
  if (jobmanager_) return *jobmanager_;
  return jobmanager_.emplace(settings_.jobmanager
                                 ? *settings_.jobmanager
                                 : jobmanager_behind(settings_.gateway, GatewaySession(gateway_, {}).properties()),
                             fmt::format("the job manager of `{}`", settings_.name), settings_.span,
                             "set the engine's `jobmanager` to the address of Flink's web pages");
}

void Cluster::greet() { static_cast<void>(jobmanager().get("/overview")); }

std::vector<ListedJob> Cluster::jobs() const {
  std::vector<ListedJob> jobs;
  for (const Json& row : GatewaySession(gateway_, {}).execute("SHOW JOBS"))
    jobs.push_back({identifier(field_of(row, 0)), field_of(row, 1), field_of(row, 2), field_of(row, 3)});
  return jobs;
}

Progress Cluster::progress(const std::string& id) {
  const std::string path = "/jobs/" + identifier(id);
  const Json job = jobmanager().find(path);
  Progress progress{text_at(job, "state")};
  if (job.is_null()) return progress;
  const Json& vertices = member(job, "vertices");
  progress.has_all_tasks_running =
      progress.state == "RUNNING" && std::all_of(vertices.begin(), vertices.end(), [](const Json& vertex) {
        return text_at(vertex, "status") == "RUNNING";
      });

  const Json latest = member(jobmanager().find(path + "/checkpoints"), "latest");
  const Json* point = &member(latest, "completed");
  const std::int64_t checkpointed_at = number_at(*point, "latest_ack_timestamp");
  // Only the savepoint that stops a job commits its messages.
  if (const Json& saved = member(latest, "savepoint"); progress.state == "FINISHED" && !saved.is_null()) point = &saved;
  progress.has_checkpoint = !point->is_null();
  if (point->is_null()) point = &member(latest, "restored");
  if (const std::string place = text_at(*point, "external_path"); !place.empty() && !place.starts_with('<'))
    progress.restore_point = place;

  const Json failures =
      member(member(jobmanager().find(path + "/exceptions?maxExceptions=1"), "exceptionHistory"), "entries");
  if (failures.is_array() && !failures.empty() &&
      (progress.state == "FAILED" || number_at(failures[0], "timestamp") >= checkpointed_at)) {
    progress.failure = root_cause(text_at(failures[0], "stacktrace"));
  }
  return progress;
}

Progress Cluster::last_progress(const std::string& id) {
  // The job manager caches its answers for this long, and a checkpoint may have completed just before the end.
  pause_for(std::chrono::milliseconds(number_at(jobmanager().get("/config"), "refresh-interval")) + kSlowestPoll);
  return progress(id);
}

void Cluster::validate(const Script& script) const {
  GatewaySession(gateway_, script.settings).run(script, "EXPLAIN ");
}

void Cluster::submit(Script script, const std::string& id, const std::string& name) const {
  script.settings["$internal.pipeline.job-id"] = id;
  script.settings["pipeline.name"] = name;
  GatewaySession(gateway_, script.settings).run(script);
}

bool Cluster::has_rows(Script script) const {
  script.settings["pipeline.name"] = "headwater looks at a sink";
  return !GatewaySession(gateway_, script.settings).run(script).empty();
}

std::string Cluster::stop(const std::string& id) {
  const auto rows =
      GatewaySession(gateway_, settings_.config).execute(fmt::format("STOP JOB '{}' WITH SAVEPOINT", identifier(id)));
  await_end(id, kEndTimeout);
  return rows.empty() ? "" : field_of(rows[0], 0);
}

void Cluster::cancel(const std::string& id) {
  try {
    jobmanager().patch(fmt::format("/jobs/{}?mode=cancel", identifier(id)));
  } catch (const Failure& failure) {
    if (failure.diagnostic.code != &kRefused) throw;  // as where it has just ended by itself
  }
  await_end(id, kEndTimeout);
}

Progress Cluster::await_end(const std::string& id, Duration patience) {
  for (const auto deadline = std::chrono::steady_clock::now() + patience;
       std::chrono::steady_clock::now() < deadline;) {
    Progress now = progress(id);
    if (now.state.empty())
      throw Failure(kUnreachable, fmt::format("the job manager of `{}` does not know the job {}", settings_.name, id),
                    settings_.span);
    if (!ListedJob{.state = now.state}.is_live()) return now;
    pause_for(kSlowestPoll);
  }
  throw Failure(kRefused, fmt::format("the job {} on `{}` has not ended after {}", id, settings_.name,
                                      format_duration(patience)));
}

}  // namespace hw::engines::flink
