#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/moment.hpp"
#include "base/text.hpp"
#include "project/calendar.hpp"
#include "project/config_reader.hpp"
#include "project/variables.hpp"
#include "run/unit_tests.hpp"
#include "run/unit_tests/typed_rows.hpp"

namespace hw::run {
namespace {

const Code kCannotRun{"HW0062", "a unit test cannot run",
                      "The columns of one of its model's inputs are not known before a run, so its rows cannot be "
                      "typed. Declare them with `@schema` or `columns:`, or record a source's with `headwater pull`."};

using analysis::NodeState;
using duck::Sql;
using duck::sql;
using project::attempt;
using project::ConfigEntry;
using project::ConfigValue;
using project::NodeId;

void add_to(Hasher& hasher, const ConfigValue& value) {
  hasher.add(static_cast<std::uint64_t>(value.kind) * 2 + (value.quoted ? 1 : 0)).add(value.text);
  hasher.add(value.items.size() + value.entries.size());
  for (const auto& item : value.items) add_to(hasher, item);
  for (const auto& entry : value.entries) add_to(hasher.add(entry.key.value), entry.value);
}

std::string moment(const ConfigValue& value, std::string_view what) {
  const auto [text, span] = project::text_of(value, what);
  if (project::moment_kind(text)) return plain_time(text);
  throw Failure(kBadUnitTest, fmt::format("`{}` is not a date or a time", text), span,
                "write 2026-01-31, 2026-01-31 08:00 or 2026-01-31T08:00:00+01");
}

/// A table that a model can read.
struct Input {
  RelationName name;
  NodeId node = 0;
  bool is_current_view = false;
  const ConfigValue* rows = nullptr;
};

class TestReader {
 public:
  TestReader(const project::Project& project, const analysis::Analysis& analysis, TypedRows& typed,
             Diagnostics& diagnostics)
      : project_(project), analysis_(analysis), typed_(typed), diagnostics_(diagnostics) {}

  std::optional<UnitTest> read(const ConfigEntry& entry) {
    const ConfigValue& map = entry.value;
    const auto what = fmt::format("the unit test `{}`", entry.key.value);
    const std::size_t before = diagnostics_.size();
    project::check_keys(map, what, {"model", "description", "given", "expect", "vars", "now"}, diagnostics_);
    UnitTest test{.name = entry.key.value, .span = entry.key.span};
    test.model = find_model(project::required(map, "model", what, test.span));
    if (!can_run(test)) return std::nullopt;
    attempt(diagnostics_, [&] { test.inputs = create_inputs(test.model, map.find("given")); });
    attempt(diagnostics_, [&] { compile(test, map.find("vars")); });
    attempt(diagnostics_, [&] { read_expected(test, project::required(map, "expect", what, test.span)); });
    if (const ConfigValue* now = map.find("now")) test.now = moment(*now, "`now`");
    if (diagnostics_.size() > before) return std::nullopt;
    test.fingerprint = fingerprint(test);
    return test;
  }

 private:
  [[nodiscard]] NodeId find_model(const ConfigValue& value) const {
    const auto [text, span] = project::text_of(value, "`model`");
    const auto name = parse_relation_name(text);
    const auto id = name ? project_.find(*name) : std::nullopt;
    if (!id) {
      std::vector<std::string> names;
      for (const auto& node : project_.nodes) names.push_back(node.name.str());
      const auto same =
          std::ranges::find_if(project_.nodes, [&](const auto& n) { return name && n.name.table == name->table; });
      throw Failure(kBadUnitTest, fmt::format("there is no model `{}`", text), span,
                    did_you_mean(same == project_.nodes.end() ? text : same->name.str(), names, "write schema.name"));
    }
    const project::Node& node = project_.nodes[*id];
    if (!std::holds_alternative<project::SqlModel>(node.body) || node.write.traits().runs_statements) {
      throw Failure(kBadUnitTest, fmt::format("{} is not built by a query, so it cannot have a unit test", text), span,
                    "test its rows with @test, or test a model that reads it");
    }
    return *id;
  }

  bool can_run(const UnitTest& test) {
    const auto is_broken = [&](NodeId id) {
      return analysis_.nodes[id].state == NodeState::Broken || analysis_.nodes[id].state == NodeState::Blocked;
    };
    const auto& model = analysis_.nodes[test.model];
    if (model.has_errors || is_broken(test.model) || std::ranges::any_of(model.inputs, is_broken)) return false;
    const auto unknown =
        std::ranges::find_if(model.inputs, [&](NodeId id) { return analysis_.nodes[id].state != NodeState::Bound; });
    if (unknown == model.inputs.end()) return true;
    diagnostics_.push_back(warning(kCannotRun,
                                   fmt::format("the unit test `{}` is skipped: the columns of {} are not known",
                                               test.name, project_.nodes[*unknown].name.str()),
                                   test.span, "declare them with `@schema` or `columns:`, or run `headwater pull`"));
    return false;
  }

  [[nodiscard]] std::vector<Input> inputs_of(NodeId model) const {
    std::vector<Input> inputs;
    for (const NodeId id : analysis_.nodes[model].inputs) {
      const project::Node& node = project_.nodes[id];
      inputs.push_back({node.name, id});
      if (node.write.traits().keeps_history) {
        inputs.push_back({analysis::current_view_name(node.name), id, true});
      }
    }
    return inputs;
  }

  void assign_rows(const ConfigEntry& given, NodeId model, std::vector<Input>& inputs) {
    const auto name = parse_relation_name(given.key.value);
    const auto input = std::ranges::find_if(inputs, [&](const Input& each) { return name && each.name == *name; });
    if (input == inputs.end()) {
      std::vector<std::string> names;
      for (const auto& each : inputs) names.push_back(each.name.str());
      throw Failure(kBadUnitTest, fmt::format("{} does not read {}", project_.nodes[model].name.str(), given.key.value),
                    given.key.span, project::choose_from(given.key.value, names));
    }
    if (input->rows != nullptr) {
      throw Failure(kBadUnitTest, fmt::format("{} is given twice", given.key.value), given.key.span, "keep one");
    }
    input->rows = &given.value;
    check_row_shapes(given.value, analysis_.nodes[input->node].columns, input->name.str(), diagnostics_);
  }

  Sql create_inputs(NodeId model, const ConfigValue* given) {
    const ConfigValue none;
    std::vector<Input> inputs = inputs_of(model);
    for (const auto& entry : project::entries_of(given == nullptr ? none : *given, "`given`")) {
      attempt(diagnostics_, [&] { assign_rows(entry, model, inputs); });
    }
    std::vector<Sql> statements;
    std::vector<std::string> schemas;
    for (const Input& input : inputs) {
      if (!contains_name(schemas, input.name.schema)) {
        schemas.push_back(input.name.schema);
        statements.push_back(sql("CREATE SCHEMA IF NOT EXISTS {}", duck::Identifier{input.name.schema}));
      }
      const Sql rows = input.is_current_view && input.rows == nullptr
                           ? sql("FROM {} WHERE is_current", project_.nodes[input.node].name)
                           : typed_.query(input.rows == nullptr ? none : *input.rows,
                                          analysis_.nodes[input.node].columns, diagnostics_);
      statements.push_back(sql("CREATE TABLE {} AS {}", input.name, rows));
    }
    return duck::join(statements, ";\n");
  }

  [[nodiscard]] std::string declared_variable(const Located<std::string>& name) const {
    std::vector<std::string> names;
    for (const auto& [known, literal] : project_.settings.vars) names.push_back(known);
    for (const auto& [known, reason] : project_.settings.unset_vars) names.push_back(known);
    const auto found = std::ranges::find_if(names, [&](const auto& known) { return iequals(known, name.value); });
    if (found != names.end()) return *found;
    throw Failure(kBadUnitTest, fmt::format("the project has no variable `{}`", name.value), name.span,
                  did_you_mean(name.value, names, "declare it under `vars:` in headwater.yml"));
  }

  /// The model is compiled with the test's variables. A partitioned model's window is among them.
  void compile(UnitTest& test, const ConfigValue* vars) {
    const project::Node& node = project_.nodes[test.model];
    const auto* windowed = std::get_if<project::strategy::Windowed>(&node.write.strategy.value);
    const ConfigValue none;
    project::Variables variables;
    Sql bounds[] = {sql("TIMESTAMPTZ '-infinity'"), sql("TIMESTAMPTZ 'infinity'")};
    bool changes_types = false;
    for (const auto& [name, value] : project::entries_of(vars == nullptr ? none : *vars, "`vars`")) {
      const bool is_end = name.value == "partition_end";
      if (windowed != nullptr && (is_end || name.value == "partition_start")) {
        const std::string text = moment(value, fmt::format("`{}`", name.value));
        bounds[is_end ? 1 : 0] =
            project::moment_kind(text) == project::MomentKind::TimestampTz
                ? sql("CAST({} AS TIMESTAMPTZ)", duck::Literal{text})
                : sql("timezone({}, CAST({} AS TIMESTAMP))", duck::Literal{windowed->timezone}, duck::Literal{text});
      } else {
        variables[declared_variable(name)] = project::variable_literal(value);
        changes_types = true;
      }
    }
    if (windowed != nullptr) {
      variables["partition_start"] = sql("({})", bounds[0]);
      variables["partition_end"] = sql("({})", bounds[1]);
    }
    test.script = analysis_.compiler->compile(node, variables);
    const auto& binding = analysis_.nodes[test.model].binding;
    if (binding && !changes_types) test.columns = binding->columns;
  }

  void read_expected(UnitTest& test, const ConfigValue& rows) {
    test.expected = rows;
    const project::Node& node = project_.nodes[test.model];
    const auto& binding = analysis_.nodes[test.model].binding;
    if (!node.write.contract && !binding) return;
    const Columns& columns = node.write.contract ? node.write.contract->columns : binding->columns;
    check_row_shapes(rows, columns, node.name.str(), diagnostics_);
    if (node.write.contract || test.columns) typed_.query(rows, columns, diagnostics_);
  }

  [[nodiscard]] Hash fingerprint(const UnitTest& test) const {
    Hasher hasher;
    hasher.add(test.inputs.text()).add(test.now.value_or("")).add(project_.settings.timezone);
    add_to(hasher, test.expected);
    for (const auto& macro : test.script.macros) hasher.add(macro.text());
    for (const auto& statement : test.script.statements) hasher.add(statement.text());
    const project::WriteOptions& write = project_.nodes[test.model].write;
    if (write.contract) hasher.add(duck::column_definitions(write.contract->columns).text()).add(to_string(write.cast));
    return hasher.finish();
  }

  const project::Project& project_;
  const analysis::Analysis& analysis_;
  TypedRows& typed_;
  Diagnostics& diagnostics_;
};

/// A test, and the range of its values among all that were typed.
struct Candidate {
  UnitTest test;
  std::size_t first_value = 0;
  std::size_t end_value = 0;
};

}  // namespace

std::vector<UnitTest> load_unit_tests(const project::Project& project, const analysis::Analysis& analysis,
                                      Diagnostics& diagnostics) {
  TypedRows typed;
  TestReader reader(project, analysis, typed, diagnostics);
  std::vector<Candidate> candidates;
  std::map<std::pair<NodeId, std::string>, Span> names;
  const auto add = [&](const ConfigEntry& entry) {
    const std::size_t first_value = typed.size();
    auto test = entry.key.value.starts_with("x-") ? std::nullopt : reader.read(entry);
    if (!test) return;
    if (const auto [first, fresh] = names.emplace(std::pair(test->model, lower(test->name)), test->span); !fresh) {
      throw Failure(kBadUnitTest, fmt::format("this model has another unit test named `{}`", test->name), test->span,
                    fmt::format("rename this one or the one at {}", first->second.str()));
    }
    candidates.push_back({std::move(*test), first_value, typed.size()});
  };
  for (const auto& file : project.unit_test_files) {
    attempt(diagnostics, [&] {
      const ConfigValue root = project::parse_yaml(file, diagnostics);
      for (const auto& entry : project::entries_of(root, "a file of unit tests"))
        attempt(diagnostics, [&] { add(entry); });
    });
  }

  std::map<std::size_t, Diagnostic> misfits;
  if (typed.size() > 0) {
    duck::Connection connection{duck::Database({.timezone = project.settings.timezone})};
    attempt(diagnostics, [&] { misfits = typed.misfits(connection); });
  }
  for (const auto& [position, problem] : misfits) diagnostics.push_back(problem);
  std::vector<UnitTest> tests;
  for (auto& [test, first_value, end_value] : candidates) {
    if (misfits.lower_bound(first_value) == misfits.lower_bound(end_value)) tests.push_back(std::move(test));
  }
  return tests;
}

}  // namespace hw::run
