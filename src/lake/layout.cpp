#include "lake/layout.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace hw::lake {

std::string grain_name(project::strategy::Grain grain) {
  constexpr const char* kGrains[] = {"hourly", "daily", "weekly", "monthly"};
  return kGrains[static_cast<int>(grain)];
}

std::string layout_of(const project::Strategy& strategy) {
  if (!project::keeps_rows(strategy)) return "";
  std::string layout(project::strategy_name(strategy));
  if (const auto* windowed = std::get_if<project::strategy::Windowed>(&strategy)) {
    return layout + " " + grain_name(windowed->grain) + " column=" + lower(windowed->column) +
           " tz=" + windowed->timezone;
  }
  if (const auto* dynamic = std::get_if<project::strategy::Dynamic>(&strategy)) {
    return layout + " column=" + lower(dynamic->column);
  }
  // An append's key only tells new rows from stored ones, and says nothing of those that are stored.
  if (std::holds_alternative<project::strategy::Append>(strategy)) return layout;
  auto key = project::key_columns(strategy);
  for (auto& column : key) column = lower(column);
  std::ranges::sort(key);
  return key.empty() ? layout : layout + " key=" + join(key, ",");
}

const Columns& scd2_columns() {
  static const Columns kColumns = {
      {"valid_from", {TypeId::TimestampTz}}, {"valid_to", {TypeId::TimestampTz}}, {"is_current", {TypeId::Boolean}}};
  return kColumns;
}

RelationName current_view_name(const RelationName& table) { return {table.schema, table.table + "_current"}; }

}  // namespace hw::lake
