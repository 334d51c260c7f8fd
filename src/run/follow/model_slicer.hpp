#pragma once

#include "lake/since.hpp"
#include "run/write/model_sql.hpp"
#include "slice/slicer.hpp"

namespace hw::run {

using MaybeSlicer = std::variant<slice::Slicer, slice::Obstacle>;

/// Of a model as it is written, over the lake's own views. It leaves the model's macros defined on `connection`.
/// `window` is the one that `script` was compiled for, if any.
MaybeSlicer stored_slicer(const lake::Lake& lake, duck::Connection& connection, lake::Since& since,
                          const RunnableSql& script, const std::optional<lake::Window>& window = {});

/// By Origin, with no changes yet.
std::vector<slice::InputRows> input_rows(const slice::Slicer& slicer, const lake::Lake* lake);

/// The columns of a table that any of its uses reads.
Columns columns_read(const slice::Slicer& slicer, const RelationName& table);

/// For each column of the model's query, whether its table holds it unconverted.
std::vector<bool> stored_as_computed(const analysis::NodeAnalysis& analysed);

/// What keeps a model from being sliced, as far as the project's files show.
struct Unsliced {
  slice::Obstacle obstacle;
  /// The tables whose changes it concerns. Empty where that is all of them.
  std::vector<std::string> tables;
};

/// `database` needs no table.
std::optional<Unsliced> find_unsliced(const Context& context, NodeId id, const duck::Database& database);

/// A note for each incremental model of which some or all changes are computed in full.
Diagnostics explain_unsliced(const project::Project& project, const analysis::Analysis& analysis);

}  // namespace hw::run
