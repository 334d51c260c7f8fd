#include "analysis/checks/data_tests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <set>

#include "analysis/bind/sql_errors.hpp"
#include "analysis/ordering.hpp"
#include "base/interrupt.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"

namespace hw::analysis {
namespace {

namespace test = project::test;
using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kLateTest{
    "HW0119", "a test cannot hold back its model",
    "A test normally runs before its model's rows are committed, after any other table that it reads. "
    "Where that other table is built from the model, neither can wait for the other. The test then runs "
    "after both: a failure fails the run, and keeps the rows from being published only under --atomic."};

const Code kBadTest{"HW0120", "a test does not fit its model",
                    "Each accepted value must be a value of its column's type, and a file in tests/ must read at "
                    "least one of the project's tables. `row_count drop=` needs a table, and not a view."};

Sql all_present(const project::Names& columns) {
  return duck::join_each(columns, [](const auto& name) { return sql("{} IS NOT NULL", Identifier{name}); }, " AND ");
}

/// The rows that break a test. As in SQL's own constraints, NULL passes all but `not_null`.
Sql offending_rows(const project::Node& node, const project::TestSpec& spec) {
  const bool keeps_history = node.write.traits().keeps_history;
  const Sql table =
      sql("{} AS {}", keeps_history ? current_view_name(node.name) : node.name, Identifier{node.name.table});
  return std::visit(
      Overloaded{
          [&](const test::Unique& unique) {
            const Sql any = duck::join_each(
                unique.columns, [](const auto& name) { return sql("{} IS NOT NULL", Identifier{name}); }, " OR ");
            return sql("SELECT {0}, count(*) AS \"(rows)\" FROM {1} WHERE {2} GROUP BY {0} HAVING count(*) > 1",
                       duck::identifiers(unique.columns), table, any);
          },
          [&](const test::NotNull& not_null) {
            return sql("FROM {} WHERE NOT ({})", table, all_present(not_null.columns));
          },
          [&](const test::AcceptedValues& accepted) {
            return sql("FROM {} WHERE {} NOT IN ({})", table, Identifier{accepted.column},
                       duck::literals(accepted.values));
          },
          [&](const test::Relationships& link) {
            return sql("FROM {0} ANTI JOIN {1} AS \"(parent)\" ON {2}.{3} = \"(parent)\".{4} WHERE {2}.{3} IS NOT NULL",
                       table, link.parent.relation, Identifier{node.name.table}, Identifier{link.column},
                       Identifier{link.parent.column});
          },
          [&](const test::RowCount& bounds) {
            // The bounds are there for the test's fingerprint.
            const std::string text =
                fmt::format("{} {} {}", bounds.min.value_or(0), bounds.max.value_or(-1), bounds.drop.value_or(100));
            return sql("SELECT count(*) AS counted, {} AS bounds FROM {}", duck::Literal{text}, table);
          },
          [&](const test::Expression& expression) {
            return sql("FROM {} WHERE NOT ({}\n)", table, Sql::trusted(expression.sql));
          }},
      spec.kind);
}

class TestAnalyser {
 public:
  TestAnalyser(const project::Project& project, project::Warehouse& warehouse, ScriptAnalyser& scripts,
               Analysis& analysis, Diagnostics& unowned)
      : project_(project), warehouse_(warehouse), scripts_(scripts), analysis_(analysis), unowned_(unowned) {
    for (const auto& node : analysis.nodes) waits_for_.push_back(node.inputs);
  }

  void run(const std::vector<bool>& owners, const std::function<bool(const project::SqlTest&)>& is_wanted) {
    for (NodeId id = 0; id < project_.nodes.size(); ++id) {
      if (!owners[id]) continue;
      for (const auto& spec : project_.nodes[id].tests) {
        if (!names_are_sound(id, spec)) continue;
        const auto script = make_source(spec.span.file->path, offending_rows(project_.nodes[id], spec).text());
        Test made{spec.name, id, spec.severity, spec.span, script};
        if (const auto* bounds = std::get_if<test::RowCount>(&spec.kind)) made.row_count = *bounds;
        add(std::move(made), true);
      }
    }
    for (const auto& file : project_.sql_tests) {
      if (!is_wanted(file)) continue;
      file.rendered ? add_rendered(file) : add({file.name, 0, file.severity, {file.file}, file.file}, false);
    }

    std::vector<ScriptUnit*> units;
    for (auto& pending : pending_) {
      if (!pending.test.is_open && pending.unit.diagnostics.empty()) units.push_back(&pending.unit);
    }
    scripts_.find_reads(units);
    std::erase_if(units, [&](ScriptUnit* unit) { return !can_bind(*unit); });
    scripts_.bind(units);
    std::erase_if(units, [](const ScriptUnit* unit) { return unit->awaits.empty(); });
    scripts_.bind(units);
    for (auto& pending : pending_) pending.test.rendered ? settle_rendered(pending) : settle(pending);
  }

 private:
  struct Pending {
    Test test;
    bool is_annotation = false;
    ScriptUnit unit;
  };

  void report(NodeId id, Diagnostic diagnostic) { analysis_.nodes[id].diagnostics.push_back(std::move(diagnostic)); }

  bool has_columns(NodeId owner, NodeId table, const project::Names& names, const Span& span) {
    const NodeAnalysis& analysed = analysis_.nodes[table];
    if (analysed.state != NodeState::Bound) return true;
    bool found = true;
    for (const auto& name : names) {
      if (find_column(analysed.columns, name) != nullptr) continue;
      report(owner, unknown_column(name, project_.nodes[table].name.str(), span, column_names(analysed.columns)));
      found = false;
    }
    return found;
  }

  /// DuckDB would round '1.5' to fit an integer column, and so accept 2.
  bool values_fit(NodeId id, const test::AcceptedValues& accepted, const Span& span) {
    const Column* column = find_column(analysis_.nodes[id].columns, accepted.column);
    if (column == nullptr || column->type.id == TypeId::Varchar) return true;
    const Sql is_rounded = is_numeric(column->type.id) && column->type.id != TypeId::Float
                               ? sql("TRY_CAST(TRY_CAST(v AS {}) AS DOUBLE) <> TRY_CAST(v AS DOUBLE)", column->type)
                               : sql("false");
    const auto misfits = scripts_.scratch().connection().query(
        sql("SELECT v FROM unnest([{}]) t(v) WHERE TRY_CAST(v AS {}) IS NULL OR {}", duck::literals(accepted.values),
            column->type, is_rounded));
    for (const auto& row : misfits.rows) {
      report(id, error(kBadTest,
                       fmt::format("`{}` is {}, which `{}` is no value of", column->name, to_string(column->type),
                                   row.text(0)),
                       span, "correct the value, or take it out"));
    }
    return misfits.rows.empty();
  }

  bool names_are_sound(NodeId id, const project::TestSpec& spec) {
    const auto own = [&](const project::Names& names) { return has_columns(id, id, names, spec.span); };
    return std::visit(
        Overloaded{[&](const test::Unique& unique) { return own(unique.columns); },
                   [&](const test::NotNull& not_null) { return own(not_null.columns); },
                   [&](const test::AcceptedValues& values) {
                     return own({values.column}) && values_fit(id, values, spec.span);
                   },
                   [&](const test::Relationships& link) {
                     const auto parent = find_builder(project_, link.parent.relation);
                     if (!parent)
                       report(id, unknown_table(link.parent.relation.str(), spec.span, scripts_.relation_names()));
                     return own({link.column}) && parent && has_columns(id, *parent, {link.parent.column}, spec.span);
                   },
                   [&](const test::RowCount& bounds) {
                     if (!bounds.drop || !project_.nodes[id].write.traits().is_view()) return true;
                     report(id, error(kBadTest, "a view stores no rows, so their number cannot `drop`", spec.span,
                                      "use `min=`, or put the test on a table"));
                     return false;
                   },
                   [](const test::Expression&) { return true; }},
        spec.kind);
  }

  void add(Test test, bool is_annotation) {
    ScriptUnit unit{test.script};
    pending_.push_back({std::move(test), is_annotation, std::move(unit)});
  }

  void add_rendered(const project::SqlTest& written) {
    const project::RenderedTest& rendered = *written.rendered;
    Test test{written.name, 0, written.severity, rendered.span, written.file};
    test.rendered = written.rendered;
    for (const auto& name : rendered.reads) {
      if (const auto id = project_.find(name)) test.reads.push_back(*id);
    }
    Diagnostics problems = rendered.diagnostics;
    const auto is_bound = [&](NodeId id) { return analysis_.nodes[id].state == NodeState::Bound; };
    test.is_open = rendered.late != nullptr;
    try {
      if (rendered.late && std::ranges::all_of(test.reads, is_bound)) {
        test.script = make_source(written.file->path, rendered.late->render(warehouse_).text.text());
        test.is_open = false;
      }
    } catch (const project::NotYet&) {
      test.gates = false;
    } catch (const Failure& failure) {
      throw_if_interrupted();
      problems.push_back(to_diagnostic(failure, test.span));
    }
    add(std::move(test), true);
    pending_.back().unit.diagnostics = std::move(problems);
  }

  /// Such a test is never in a run's way unless its severity says so: one that can only warn runs after the commit,
  /// and its own mistakes are warnings.
  void settle_rendered(Pending& pending) {
    Test& test = pending.test;
    ScriptUnit& unit = pending.unit;
    if (project_.nodes.empty()) return;
    const auto owner = test.rendered->owner ? project_.find(*test.rendered->owner) : std::nullopt;
    if (test.rendered->is_unit) test.reads.clear();
    test.reads.insert(test.reads.end(), unit.reads.begin(), unit.reads.end());
    std::ranges::sort(test.reads);
    test.reads.erase(std::ranges::unique(test.reads).begin(), test.reads.end());
    test.node = !test.reads.empty() ? last_of(test.reads) : owner.value_or(analysis_.order.back());
    if (test.rendered->is_unit && owner) test.node = *owner;
    const bool is_unowned = test.reads.empty() && !owner;
    if (unit.refusal) unit.diagnostics.push_back(*unit.refusal);
    for (const auto& found : unit.diagnostics) {
      Diagnostic diagnostic = at_annotation(found, test);
      diagnostic.message = fmt::format("test {}: {}", test.name, diagnostic.message);
      if (test.severity != Severity::Error || is_unowned) diagnostic.severity = Severity::Warning;
      report(test.node, std::move(diagnostic));
    }
    if (has_errors(unit.diagnostics)) return;
    if (unit.is_bound) test.binding = unit.known.binding;
    test.gates = test.gates && test.severity == Severity::Error && !is_unowned && later_input(test) == test.reads.end();
    if (test.gates) wait_for_inputs(test);
    analysis_.tests.push_back(std::move(test));
  }

  /// The sources that follow one log are written together, as soon as a run starts.
  [[nodiscard]] bool is_after_log(NodeId other, NodeId tested) const {
    const auto log_of = [&](NodeId id) {
      const project::Node& node = project_.nodes[id];
      return node.write.traits().follows_log ? std::get<project::Source>(node.body).connection.value : "";
    };
    return !log_of(tested).empty() && log_of(other) != log_of(tested);
  }

  /// One that is built from the test's own node, or otherwise after it.
  [[nodiscard]] std::vector<NodeId>::const_iterator later_input(const Test& test) const {
    return std::ranges::find_if(test.reads, [&](NodeId other) {
      return other != test.node && (is_after_log(other, test.node) || leads_to(waits_for_, other, test.node));
    });
  }

  void wait_for_inputs(const Test& test) {
    std::ranges::copy_if(test.reads, std::back_inserter(waits_for_[test.node]),
                         [&](NodeId id) { return id != test.node; });
  }

  /// An annotation's query is made up, so a place in it means nothing to the user.
  static Diagnostic at_annotation(Diagnostic diagnostic, const Test& test) {
    if (diagnostic.span.file != test.script) return diagnostic;
    const std::string_view word = diagnostic.span.text();
    const auto found = word.empty() ? std::string_view::npos : test.span.text().rfind(word);
    diagnostic.span =
        found == std::string_view::npos ? test.span : Span{test.span.file, test.span.offset + found, word.size()};
    return diagnostic;
  }

  bool can_bind(ScriptUnit& unit) const {
    const auto is_bound = [&](NodeId id) { return analysis_.nodes[id].state == NodeState::Bound; };
    if (!unit.known.dynamic_pivot && std::ranges::all_of(unit.reads, is_bound)) return true;
    scripts_.report_unknown_tables(unit);
    return false;
  }

  /// The node that no other of these is built after.
  NodeId last_of(const std::vector<NodeId>& reads) {
    if (position_.empty()) {
      position_.resize(analysis_.order.size());
      for (std::size_t i = 0; i < analysis_.order.size(); ++i) position_[analysis_.order[i]] = i;
    }
    NodeId last = std::ranges::max(reads, {}, [&](NodeId id) { return position_[id]; });
    for (const NodeId other : reads) {
      if (other != last && leads_to(waits_for_, other, last)) last = other;
    }
    return last;
  }

  void settle(Pending& pending) {
    Test& test = pending.test;
    ScriptUnit& unit = pending.unit;
    if (unit.refusal && !pending.is_annotation) return unowned_.push_back(*unit.refusal);
    if (unit.refusal) return report(test.node, at_annotation(*unit.refusal, test));
    test.reads = unit.reads;
    if (unit.is_bound) test.binding = unit.known.binding;
    if (test.reads.empty()) {
      if (unit.diagnostics.empty()) {
        unowned_.push_back(error(kBadTest, "this test reads none of the project's tables", test.span,
                                 "select the offending rows from a model, a seed or a source"));
      }
      return append(unowned_, unit.diagnostics);
    }
    if (!pending.is_annotation) test.node = last_of(test.reads);
    for (const auto& diagnostic : unit.diagnostics) {
      report(test.node, pending.is_annotation ? at_annotation(diagnostic, test) : diagnostic);
    }
    const auto later = later_input(test);
    test.gates = later == test.reads.end();
    if (test.gates) {
      wait_for_inputs(test);
    } else {
      const std::string own = project_.nodes[test.node].name.str();
      report(test.node,
             note(kLateTest,
                  fmt::format("test {} reads {}, which is built after {}, so it runs after both", test.name,
                              project_.nodes[*later].name.str(), own),
                  test.span, fmt::format("it cannot keep bad rows out of {} unless the run is --atomic", own)));
    }
    analysis_.tests.push_back(std::move(test));
  }

  const project::Project& project_;
  project::Warehouse& warehouse_;
  ScriptAnalyser& scripts_;
  Analysis& analysis_;
  Diagnostics& unowned_;
  Edges waits_for_;
  std::vector<std::size_t> position_;
  std::deque<Pending> pending_;
};

}  // namespace

void analyse_tests(const project::Project& project, project::Warehouse& warehouse, ScriptAnalyser& scripts,
                   Analysis& analysis, Diagnostics& unowned) {
  TestAnalyser(project, warehouse, scripts, analysis, unowned)
      .run(std::vector<bool>(project.nodes.size(), true), [](const project::SqlTest& /*file*/) { return true; });
}

void analyse_tests_again(const project::Project& project, project::Warehouse& warehouse, ScriptAnalyser& scripts,
                         Analysis& analysis, const std::vector<bool>& owners) {
  std::set<std::string> names;
  std::erase_if(analysis.tests, [&](const Test& test) {
    if (owners[test.node] && (test.rendered || test.script == test.span.file)) names.insert(test.name);
    return owners[test.node];
  });
  Diagnostics known_already;
  TestAnalyser(project, warehouse, scripts, analysis, known_already).run(owners, [&](const project::SqlTest& file) {
    return names.contains(file.name);
  });
}

std::vector<bool> testers_of(const project::Project& project, const Analysis& analysis, const std::vector<bool>& read) {
  std::vector<bool> testers(project.nodes.size());
  for (const Test& test : analysis.tests) {
    if (std::ranges::any_of(test.reads, [&](NodeId id) { return read[id]; })) testers[test.node] = true;
  }
  // One that names a missing column is not among the analysis' tests.
  for (NodeId id = 0; id < project.nodes.size(); ++id) {
    if (!analysis.nodes[id].has_errors) continue;
    for (const auto& spec : project.nodes[id].tests) {
      const auto* link = std::get_if<test::Relationships>(&spec.kind);
      const auto parent = link != nullptr ? find_builder(project, link->parent.relation) : std::nullopt;
      if (parent && read[*parent]) testers[id] = true;
    }
  }
  return testers;
}

}  // namespace hw::analysis
