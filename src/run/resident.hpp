#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "run/context.hpp"
#include "run/decide/plan.hpp"
#include "run/results.hpp"

namespace hw::run {

class Session;

/// What a process that runs one project again and again keeps in between: the analyser, the open lake without its lock,
/// and enough of the last runs to tell that another would build nothing.
class Resident {
 public:
  /// Whether a run of the request's selection would build nothing. It takes no lock and writes nothing. False where it
  /// cannot tell, as before such a run has succeeded, and once another process has written the lake.
  bool is_idle(const project::Project& project, const Request& request);

  /// The tables that are past their `@freshness`, each with the time that its age counts from.
  using Ages = std::map<RelationName, std::optional<Instant>>;
  Ages overdue(const project::Project& project);
  /// None while the lake is not open.
  std::vector<SlotState> slots(const project::Project& project);

  /// Whether the lake is open, and no other process has written it since the last run.
  bool has_lake();

  /// Call it before the project is replaced, or the lake is written in any other way.
  void close();

  /// For a Session. The lake has its lock.
  std::unique_ptr<lake::Lake> open_lake(const project::Project& project, const lake::OpenOptions& access);
  void keep(Session& session, const Request& request, const RunReport& report);

  analysis::Analyser analyser;

 private:
  struct Checked {
    std::shared_ptr<const analysis::Analysis> analysis;
    RunOptions options;
    std::vector<bool> admitted;
  };

  Context context_of(const project::Project& project, const Checked& checked);

  std::unique_ptr<lake::Lake> lake_;
  std::optional<lake::LakeState> state_;
  int runs_ = 0;  ///< since the lake was opened
  bool can_keep_ = false;
  std::map<std::pair<project::Names, project::Names>, Checked> checked_;
};

}  // namespace hw::run
