#include <string>
#include <utility>

#include "duck/plan_reader.hpp"

namespace hw::duck {
namespace {

using plan::Change;
using plan::Expression;

/// `values` are those of the columns that the statement lists. The others take their defaults.
Change insertion(const PlanJson& action, const plan::Expressions& values, const plan::Expressions& defaults) {
  const std::vector<std::size_t> sources = action["column_index_map"]["internal_vector"].numbers();
  Change change{.action = "insert"};
  for (std::size_t column = 0; column < defaults.size(); ++column) {
    const std::size_t source = sources.empty() ? column : sources.at(column);
    change.columns.push_back(column);
    change.values.push_back(source < values.size() ? values[source] : defaults[column]);
  }
  return change;
}

Change update(const PlanJson& action, const ExpressionReader& reader, const plan::Expressions& defaults) {
  Change change{.action = "update", .columns = action["columns"].numbers()};
  for (const PlanJson& value : action["expressions"].items()) {
    const bool is_default = value["type"].text() == "VALUE_DEFAULT";
    change.values.push_back(is_default ? defaults.at(change.columns.at(change.values.size())) : reader.read(value));
  }
  return change;
}

Change merge_action(const PlanJson& action, const ExpressionReader& reader, const plan::Expressions& defaults) {
  const std::string_view type = action["action_type"].text();
  Change change{.action = std::string(type)};
  if (type == "MERGE_INSERT") change = insertion(action, reader.read_all(action["expressions"]), defaults);
  if (type == "MERGE_UPDATE") change = update(action, reader, defaults);
  if (action["condition"]) change.conditions.push_back(reader.read(action["condition"]));
  return change;
}

}  // namespace

std::optional<plan::Write> read_write(const PlanJson& json, const ExpressionReader& reader) {
  const std::string_view type = json["type"].text();
  const PlanJson table = json["table_info"];
  const plan::Expressions defaults = reader.read_all(json["bound_defaults"]);
  plan::Write write{.table = {std::string(table["catalog"].text()), std::string(table["schema"].text()),
                              std::string(table["table"].text())}};
  if (type == "LOGICAL_INSERT") {
    plan::Expressions values(json["expected_types"].items().size(), Expression{.form = plan::Form::Reference});
    for (std::size_t i = 0; i < values.size(); ++i) values[i].index = i;
    write.changes.push_back(insertion(json, values, defaults));
  } else if (type == "LOGICAL_UPDATE") {
    write.changes.push_back(update(json, reader, defaults));
  } else if (type == "LOGICAL_DELETE") {
    write.changes.push_back({.action = "delete"});
  } else if (type == "LOGICAL_MERGE_INTO") {
    for (const PlanJson& when : json["actions"].items()) {
      for (const PlanJson& action : when["value"].items()) {
        write.changes.push_back(merge_action(action, reader, defaults));
        write.changes.back().action += when["key"].text();
      }
    }
  } else {
    return std::nullopt;
  }
  return write;
}

}  // namespace hw::duck
