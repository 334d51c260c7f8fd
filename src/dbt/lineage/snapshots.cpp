#include <algorithm>

#include "base/text.hpp"
#include "dbt/lineage/relations.hpp"

namespace hw::dbt {
namespace {

using lineage::EdgeKind;

/// What a part of a snapshot's config is computed from.
struct Reads {
  std::vector<lineage::Input> inputs;
  std::optional<std::string> opaque;

  Reads& add(const Reads& other, EdgeKind kind) {
    for (const lineage::Input& input : other.inputs) {
      inputs.push_back({input.relation, input.column, input.field,
                        kind > EdgeKind::Aggregation ? kind : std::max(kind, input.kind)});
    }
    if (!opaque) opaque = other.opaque;
    return *this;
  }

  [[nodiscard]] lineage::Origin origin() const {
    if (opaque) return lineage::Opaque{*opaque, inputs};
    return inputs.empty() ? lineage::Origin{lineage::Constant{}} : lineage::Derived{inputs};
  }
};

Reads reads_of(const lineage::GraphColumn& column) {
  const auto* opaque = std::get_if<lineage::Opaque>(&column.origin);
  return {inputs_of(column.origin), opaque != nullptr ? std::optional(opaque->reason) : std::nullopt};
}

/// Each is the name of one of the query's columns, or an expression on them.
Reads reads_of(const std::vector<std::string>& expressions, NodeLineage& lineage) {
  Reads reads;
  for (const std::string& expression : expressions) {
    const auto tokens = duck::tokenize(expression);
    const bool is_name = tokens.size() == 1 && tokens[0].is_name();
    if (is_name && lineage.relation.open && lineage.find(tokens[0].value()) == nullptr)
      lineage.add_open_column(tokens[0].value());
    if (!is_name && lineage.relation.open) reads.opaque = "its config has an expression on unknown columns";
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const bool is_call = i + 1 < tokens.size() && tokens[i + 1].is("(");
      const bool is_type = i > 0 && (tokens[i - 1].is("as") || tokens[i - 1].is(":"));
      const auto* column = tokens[i].is_name() && !is_call && !is_type ? lineage.find(tokens[i].value()) : nullptr;
      if (column != nullptr) reads.add(reads_of(*column), is_name ? EdgeKind::Identity : EdgeKind::Transformation);
      if (column == nullptr && is_name) reads.opaque = "its config names a column that its query does not have";
    }
  }
  return reads;
}

/// The columns whose change makes a new version, under the check strategy.
Reads checked_columns(const Node& snapshot, NodeLineage& lineage) {
  if (snapshot.config.text("check_cols") != "all") return reads_of(snapshot.config.list("check_cols"), lineage);
  Reads reads;
  for (const auto& column : lineage.relation.columns) reads.add(reads_of(column), EdgeKind::Identity);
  if (lineage.relation.open) reads.opaque = "it checks every column of a table with unknown columns";
  return reads;
}

}  // namespace

void add_snapshot_columns(const Node& snapshot, NodeLineage& lineage) {
  const auto& config = snapshot.config;
  const Reads key = reads_of(config.list("unique_key"), lineage);
  const Reads time = reads_of(config.list("updated_at"), lineage);
  Reads change = time;
  if (config.text("strategy") == "check") {
    change = checked_columns(snapshot, lineage);
  } else if (config.text("strategy") != "timestamp") {
    change.opaque = "its snapshot strategy is the project's own";
  }
  Reads start = time;
  if (config.text("strategy") != "timestamp") start.add(change, EdgeKind::Conditional);

  const Hash logic = Hasher()
                         .add(lineage.logic.rows)
                         .add(config.text("unique_key"))
                         .add(config.text("updated_at"))
                         .add(config.text("check_cols"))
                         .finish();
  const auto add = [&](const std::string& standard_name, const Reads& reads) {
    const std::string name = snapshot_column(snapshot, standard_name);
    if (lineage.find(name) == nullptr) lineage.add_column(name, {.origin = reads.origin(), .logic = logic});
  };
  add("dbt_scd_id", Reads{}.add(key, EdgeKind::Transformation).add(start, EdgeKind::Transformation));
  add("dbt_updated_at", start);
  add("dbt_valid_from", start);
  add("dbt_valid_to", Reads{}.add(start, EdgeKind::Transformation).add(key, EdgeKind::Conditional));
  if (config.text("hard_deletes") == "new_record") add("dbt_is_deleted", Reads{}.add(key, EdgeKind::Conditional));

  const Reads rows = Reads{lineage.relation.influences, lineage.relation.opaque_rows}
                         .add(key, EdgeKind::Join)
                         .add(change, EdgeKind::Filter);
  lineage.relation.influences = rows.inputs;
  lineage.relation.opaque_rows = rows.opaque;
}

}  // namespace hw::dbt
