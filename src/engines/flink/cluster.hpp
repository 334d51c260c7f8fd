#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engines/flink/rest.hpp"
#include "engines/flink/script.hpp"

namespace hw::engines::flink {

struct ListedJob {
  std::string id;
  std::string name;
  std::string state;  ///< as Flink says it: RUNNING, RESTARTING, FAILED
  std::string started;

  /// Whether it may still write.
  [[nodiscard]] bool is_live() const { return state != "FINISHED" && state != "CANCELED" && state != "FAILED"; }
};

/// What the job manager knows of a job.
struct Progress {
  std::string state;  ///< empty where the job is forgotten
  bool has_all_tasks_running = false;
  /// It has completed a checkpoint of its own, and so may have committed messages.
  bool has_checkpoint = false;
  /// The latest checkpoint or final savepoint, or else what the job started from, if another job can start there.
  std::optional<std::string> restore_point;
  /// Why it last failed, unless it has completed a checkpoint since.
  std::optional<std::string> failure;
};

/// A Flink cluster. Each method throws a Failure.
class Cluster {
 public:
  explicit Cluster(Settings settings);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// Also those that have ended, until Flink forgets them.
  [[nodiscard]] std::vector<ListedJob> jobs() const;
  [[nodiscard]] Progress progress(const std::string& id);
  /// Of a job that has ended. It takes some seconds, and is then sure to be final.
  [[nodiscard]] Progress last_progress(const std::string& id);
  /// Fails where the job manager cannot be reached.
  void greet();

  /// Has Flink plan it, and starts nothing.
  void validate(const Script& script) const;
  /// Flink refuses an id that it knows already.
  void submit(Script script, const std::string& id, const std::string& name) const;
  /// Runs a query to its end.
  [[nodiscard]] bool has_rows(Script script) const;

  /// Gives the savepoint. A job that cannot make one goes on running.
  std::string stop(const std::string& id);
  void cancel(const std::string& id);
  Progress await_end(const std::string& id, Duration patience);

 private:
  const Rest& jobmanager();

  Settings settings_;
  Rest gateway_;
  std::optional<Rest> jobmanager_;
};

}  // namespace hw::engines::flink
