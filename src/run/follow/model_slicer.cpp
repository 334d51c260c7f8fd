#include "run/follow/model_slicer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "duck/convert.hpp"
#include "duck/macro_expansion.hpp"
#include "duck/statement.hpp"

namespace hw::run {
namespace {

using slice::Obstacle;

const Code kUnsliced{"HW1600", "an incremental model is computed in full",
                     "A slice needs columns of the result that split the query into independent parts: group keys, "
                     "window partitions, join keys, or any copied column of a row-by-row query. Without them the "
                     "table still equals its query after each run, but a change costs a full build."};

using SetUp = void (*)(duck::Connection&, const RunnableSql&);

/// DuckDB refuses a macro that reads a table which is not there. The slicer does not call those: it writes them out.
void set_up_without_tables(duck::Connection& connection, const RunnableSql& script) {
  try {
    set_up(connection, script);
  } catch (const duck::QueryFailure&) {  // NOLINT(bugprone-empty-catch)
  }
}

MaybeSlicer slicer_of(duck::Connection& connection, const RunnableSql& script, SetUp define_macros,
                      const slice::Lookup& lookup, const std::optional<lake::Window>& window) {
  const auto is_macro = [](const duck::Sql& statement) {
    return duck::outline_statement(statement.text()).object.starts_with("MACRO");
  };
  if (!std::ranges::all_of(script.setup, is_macro)) return Obstacle{"the statements before its query", "create"};
  define_macros(connection, script);
  slice::Query query{script.query, script.setup};
  if (window) query.window = {format_instant(window->start), format_instant(window->end)};
  return slice::Slicer::of(connection, query, lookup);
}

slice::Named named_in_project(const Context& context, duck::Connection& connection, const RelationName& name) {
  const auto id = analysis::find_builder(context.project, name);
  if (!id) return Obstacle{"a file that it reads", ""};
  if (context.node(*id).name != name) return duck::sql("FROM {} WHERE is_current", context.node(*id).name);
  if (!context.traits(*id).is_view()) return context.analysed(*id).table_columns;
  if (!context.is_sound(*id)) return Obstacle{fmt::format("the view {}, which is not checked", name.str()), ""};
  if (!context.analysed(*id).binding->files.empty()) return Obstacle{"a file that a view reads", ""};
  const RunnableSql script = bare_sql(context, *id, std::nullopt, connection);
  const analysis::NodeAnalysis& view = context.analysed(*id);
  return duck::convert_query(
      duck::sql("FROM ({}\n) AS expanded({})", duck::expand_macros(connection, script.query, script.setup),
                duck::identifiers(column_names(view.binding->columns))),
      view.assignments);
}

Span place_of(const project::Node& node, const Obstacle& obstacle) {
  if (!obstacle.keyword.empty()) {
    for (const auto& token : duck::tokenize(node.span.file->text)) {
      if (token.is(obstacle.keyword)) return {node.span.file, token.offset, token.text.size()};
    }
  }
  return node.write.strategy.span;
}

}  // namespace

MaybeSlicer stored_slicer(const lake::Lake& lake, duck::Connection& connection, lake::Since& since,
                          const RunnableSql& script, const std::optional<lake::Window>& window) {
  const auto lookup = [&](const RelationName& name) -> slice::Named {
    const auto view = since.view(name);
    if (!view) return connection.describe(duck::sql("FROM {}", lake.table(name)));
    if (const auto* untold = std::get_if<lake::Untold>(&*view)) return Obstacle{untold->reason, ""};
    return std::get<duck::Sql>(*view);
  };
  return slicer_of(connection, script, set_up, lookup, window);
}

Columns columns_read(const slice::Slicer& slicer, const RelationName& table) {
  Columns columns;
  for (const auto& use : slicer.uses()) {
    for (const Column& column : use.read) {
      if (use.table == table && find_column(columns, column.name) == nullptr) columns.push_back(column);
    }
  }
  return columns;
}

std::vector<slice::InputRows> input_rows(const slice::Slicer& slicer, const lake::Lake* lake) {
  std::vector<slice::InputRows> inputs;
  for (const auto& use : slicer.uses()) {
    inputs.push_back({lake != nullptr ? lake->table(use.table) : duck::Sql(), std::nullopt,
                      column_names(columns_read(slicer, use.table))});
  }
  return inputs;
}

std::vector<bool> stored_as_computed(const analysis::NodeAnalysis& analysed) {
  std::vector<bool> flags;
  for (const Column& column : analysed.binding->columns) {
    const Column* stored = find_column(analysed.table_columns, column.name);
    flags.push_back(stored != nullptr &&
                    (stored->type == column.type || (is_integer(stored->type.id) && is_integer(column.type.id))));
  }
  return flags;
}

std::optional<Unsliced> find_unsliced(const Context& context, NodeId id, const duck::Database& database) {
  const project::Node& node = context.node(id);
  if (!std::holds_alternative<project::SqlModel>(node.body) || node.engine) {
    return Unsliced{{"rows that come from outside DuckDB", ""}};
  }
  if (!context.analysed(id).binding->files.empty()) return Unsliced{{"a file that it reads", ""}};
  if (context.analysed(id).depends_on_data) return Unsliced{{"a PIVOT with no IN list", "pivot"}};
  duck::Connection connection(database);
  const auto lookup = [&](const RelationName& name) { return named_in_project(context, connection, name); };
  const MaybeSlicer made = slicer_of(connection, bare_sql(context, id, std::nullopt, connection), set_up_without_tables,
                                     lookup, std::nullopt);
  if (const auto* obstacle = std::get_if<Obstacle>(&made)) return Unsliced{*obstacle};

  const auto& slicer = std::get<slice::Slicer>(made);
  const auto inputs = input_rows(slicer, nullptr);
  std::optional<Unsliced> found;
  std::vector<std::string> tables;
  for (slice::Origin origin = 0; origin < inputs.size(); ++origin) {
    if (!slicer.reads(origin)) continue;
    const std::string table = slicer.uses()[origin].table.str();
    if (!contains_name(tables, table)) tables.push_back(table);
    const auto slice = slicer.slice(origin, stored_as_computed(context.analysed(id)), inputs);
    const auto* obstacle = std::get_if<Obstacle>(&slice);
    if (obstacle == nullptr) continue;
    if (!found) found = Unsliced{*obstacle};
    if (!contains_name(found->tables, table)) found->tables.push_back(table);
  }
  if (found && found->tables.size() == tables.size()) found->tables.clear();
  return found;
}

Diagnostics explain_unsliced(const project::Project& project, const analysis::Analysis& analysis) {
  const RunOptions options;
  const Context context{project, {std::shared_ptr<void>(), &analysis}, options, {nullptr, {}, ""}};
  std::vector<NodeId> models;
  for (const NodeId id : analysis.order) {
    if (context.traits(id).follows_inputs && context.node(id).kind() == "model" && context.is_sound(id))
      models.push_back(id);
  }
  if (models.empty()) return {};
  const duck::Database database({project.settings.timezone});
  std::vector<std::optional<Unsliced>> found(models.size());
  parallel_for(models.size(),
               [&](std::size_t i, std::size_t /*worker*/) { found[i] = find_unsliced(context, models[i], database); });
  Diagnostics notes;
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (!found[i]) continue;
    const project::Node& node = context.node(models[i]);
    const auto& [obstacle, tables] = *found[i];
    const std::string when = tables.empty() ? "can never be sliced, and is computed in full"
                                            : fmt::format("is computed in full when {} changes", join(tables, " or "));
    notes.push_back(note(kUnsliced, fmt::format("{} {}, because of {}", node.name.str(), when, obstacle.construct),
                         place_of(node, obstacle),
                         "if that is slow, move this step into a model of its own, after the part that can be sliced"));
  }
  return notes;
}

}  // namespace hw::run
