#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analysis/analyser.hpp"
#include "lake/lake.hpp"

namespace hw::live {

struct StoredTables {
  /// Null where no node needs them, nothing is built, or the lake cannot be read.
  std::shared_ptr<lake::LakeState> state;
  std::unique_ptr<lake::Lake> lake;  ///< for templates that read rows
  std::optional<Diagnostic> unseen;  ///< a warning, where it cannot be read
};

StoredTables read_stored_tables(const project::Project& project, bool offline);

/// All that `headwater check` finds.
struct Checked {
  analysis::Analysis analysis;
  /// It holds no connection to the lake.
  std::shared_ptr<const lake::LakeState> stored;
  /// What is not among the analysis' own diagnostics.
  Diagnostics further;

  [[nodiscard]] Diagnostics diagnostics() const;
};

Checked check(const project::Project& project, analysis::Analyser& analyser, bool offline);

/// Of unit tests, and of incremental tables that cannot be sliced.
Diagnostics further_diagnostics(const project::Project& project, const analysis::Analysis& analysis);

/// Why binding cannot tell which columns a node reads, if it cannot.
std::optional<std::string> why_opaque(const project::Node& node, const analysis::NodeAnalysis& analysed);

}  // namespace hw::live
