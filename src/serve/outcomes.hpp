#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lake/history.hpp"
#include "report/output.hpp"

namespace hw::serve {

/// How tables fared in runs. The log of runs says most: what was blocked, rolled back or found up to date, and why. It
/// is read only so far back, and before that the results that were committed with the tables stand in.
class Outcomes {
 public:
  enum class Depth { Latest, Recent };

  Outcomes() = default;
  /// `only` spares reading about any other table.
  Outcomes(lake::Lake& lake, const lake::LakeState& state, Depth depth, const std::optional<RelationName>& only = {});

  /// Both are documents of /api/runs. Newest first, and each run once.
  [[nodiscard]] report::Json of(const RelationName& table) const;
  [[nodiscard]] report::Json latest() const;

  /// Drops whatever may quote a table's rows.
  void forget_data();

 private:
  void add_logged(const report::Json& summary, const report::Json& details, const std::optional<RelationName>& only);
  void add_committed(const lake::ResultRecord& result);
  void add_present(lake::Lake& lake, const lake::LakeState& state);

  /// By `RelationName::key()`, oldest first while they are gathered.
  std::map<std::string, std::vector<report::Json>> runs_;
};

}  // namespace hw::serve
