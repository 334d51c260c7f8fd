#include "lake/layout.hpp"

namespace hw::lake {

const project::strategy::Traits& traits_of(const StoredTable& table) {
  return project::recorded_traits(table.last ? table.last->strategy : "");
}

const Columns& scd2_columns() {
  static const Columns kColumns = {
      {"valid_from", {TypeId::TimestampTz}}, {"valid_to", {TypeId::TimestampTz}}, {"is_current", {TypeId::Boolean}}};
  return kColumns;
}

RelationName current_view_name(const RelationName& table) { return {table.schema, table.table + "_current"}; }

}  // namespace hw::lake
