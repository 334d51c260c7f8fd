#include "analysis/analyser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "analysis/bind/scripts.hpp"
#include "analysis/bind/sql_errors.hpp"
#include "analysis/checks/continuous_models.hpp"
#include "analysis/checks/data_tests.hpp"
#include "analysis/checks/declared_lineage.hpp"
#include "analysis/checks/engine_models.hpp"
#include "analysis/checks/freshness.hpp"
#include "analysis/checks/script_exchange.hpp"
#include "analysis/compile/logic.hpp"
#include "analysis/memory.hpp"
#include "analysis/ordering.hpp"
#include "analysis/outside/sinks.hpp"
#include "analysis/outside/sources.hpp"
#include "analysis/render.hpp"
#include "analysis/writes/shape.hpp"
#include "analysis/writes/view_logic.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "engines/engine.hpp"

namespace hw::analysis {
namespace {

using project::Node;

const Code kCycle{"HW0107", "models read each other in a circle",
                  "Each model is built after those that it reads, so none can read itself, directly or through others. "
                  "To add only new rows to a table, give it a `cursor=`: Headwater compares with what is stored."};

const Code kDeferred{"HW0121", "a model's columns depend on its data",
                     "A PIVOT with no IN list makes a column for each value that it finds. The model, and those that "
                     "read it, are checked when they run. An IN list or an `@schema` lets `check` see them."};

const Code kAwaitsRows{
    "HW1705", "a model is rendered only once its inputs are built",
    "Its Jinja reads rows, with `run_query` or the like, or it is a Python model. It is checked when "
    "it runs, and so are the models that read it. Once its inputs are built, `check` renders Jinja "
    "from the stored rows."};

template <class Body>
bool is(const Node& node) {
  return std::holds_alternative<Body>(node.body);
}

KnownFiles files_read(const Memory& memory) {
  KnownFiles files;
  for (const auto& [name, node] : memory.nodes) {
    if (!node.binding) continue;
    for (const auto& file : node.binding->files) files.emplace(file.call, file.columns);
  }
  return files;
}

/// The first of `rest` and those that are computed from it, each in a later wave than its inputs.
std::vector<std::vector<NodeId>> waves_from(const std::vector<NodeId>& rest, const Analysis& analysis) {
  std::vector<std::size_t> depth(analysis.nodes.size());
  std::vector<std::vector<NodeId>> waves;
  for (const NodeId id : rest) {
    std::size_t deepest = 0;
    for (const NodeId input : analysis.nodes[id].inputs) deepest = std::max(deepest, depth[input]);
    if (deepest == 0 && id != rest[0]) continue;
    depth[id] = deepest + 1;
    waves.resize(std::max(waves.size(), depth[id]));
    waves[deepest].push_back(id);
  }
  return waves;
}

bool has_cycle(const Analysis& analysis) {
  return std::ranges::any_of(analysis.diagnostics, [](const Diagnostic& found) { return found.code == &kCycle; });
}

/// Whether a reader would bind against the one as against the other.
bool reads_the_same(const NodeAnalysis& a, const NodeAnalysis& b) {
  return a.state == b.state && same_shape(a.columns, b.columns) &&
         std::ranges::equal(a.columns, b.columns, [](const Column& x, const Column& y) {
           return x.name == y.name && x.nullable == y.nullable;
         });
}

/// Settles the nodes in waves: each wave holds those whose inputs are all settled, and is bound on all cores.
class Pass {
 public:
  Pass(const project::Project& project, const AnalysisOptions& options, const Memory& earlier, Asks asks)
      : project_(project),
        options_(options),
        asks_(asks),
        recalled_(earlier.recall(project, memory_->ids_given)),
        scripts_(project, result_, earlier.cache,
                 asks == Asks::Nothing ? std::optional(files_read(earlier)) : std::nullopt),
        units_(project.nodes.size()),
        open_(project.nodes.size(), true),
        waits_for_(project.nodes.size()),
        awaited_(project.nodes.size()),
        unowned_(project.diagnostics) {
    result_.nodes.reserve(project.nodes.size());
    for (const auto& node : recalled_) result_.nodes.push_back({node.id});
    result_.compiler = compiler_ = std::make_shared<Compiler>(project, unowned_);
  }

  /// Goes on from `earlier`, in which every node is settled.
  Pass(const project::Project& project, const AnalysisOptions& options, Analysis earlier, const duck::Database& warm)
      : project_(project),
        options_(options),
        asks_(Asks::WhatIsNewAndTemplates),
        recalled_(project.nodes.size()),
        result_(std::move(earlier)),
        scripts_(project, result_, result_.memory->cache, std::nullopt),
        units_(project.nodes.size()),
        open_(project.nodes.size(), false),
        waits_for_(project.nodes.size()),
        awaited_(project.nodes.size()),
        compiler_(std::make_shared<Compiler>(*result_.compiler)) {
    scripts_.scratch().reuse(warm);
  }

  /// False, with the analysis as it was, where the model now reads a node that comes after it.
  bool follow(NodeId edited) {
    const std::vector<NodeId> order = std::exchange(result_.order, {});
    const auto start = std::ranges::find(order, edited);
    std::map<NodeId, NodeAnalysis> before;
    const auto compiler = std::exchange(result_.compiler, compiler_);
    const bool keeps_order = settle_reached({start, order.end()}, before);
    result_.order = order;
    if (!keeps_order) {
      result_.compiler = compiler;
      for (auto& [id, node] : before) result_.nodes[id] = std::move(node);
      return false;
    }
    std::vector<bool> settled(order.size());
    for (const auto& entry : before) settled[entry.first] = true;
    AnalysedWarehouse warehouse(project_, result_, options_, scripts_, std::nullopt, [](NodeId) { return false; });
    analyse_tests_again(project_, warehouse, scripts_, result_, settled);
    for (const auto& entry : before) check_extras(entry.first);
    result_.compiled = scripts_.compiled;
    unowned_ = result_.memory->unowned;
    append(unowned_, project_.diagnostics);
    list_diagnostics();
    sort_diagnostics(result_.diagnostics);
    return true;
  }

  Analysis take() { return std::move(result_); }

  Analysis run() {
    std::vector<NodeId> all(project_.nodes.size());
    std::iota(all.begin(), all.end(), NodeId{0});
    find_inputs(all);
    for (settle_waves(); break_deadlock(); settle_waves()) {
    }
    check_macros();
    engines::check_engines(project_, unowned_);
    AnalysedWarehouse warehouse(project_, result_, options_, scripts_, std::nullopt, [](NodeId) { return false; });
    analyse_tests(project_, warehouse, scripts_, result_, unowned_);
    for (NodeId id = 0; id < project_.nodes.size(); ++id) check_extras(id);
    memory_->unowned.assign(unowned_.begin() + std::ssize(project_.diagnostics), unowned_.end());
    gather_diagnostics();
    remember();
    return std::move(result_);
  }

  [[nodiscard]] bool has_learned() const { return scripts_.has_learned; }

 private:
  /// Settles the first of `rest`, which is the end of the order, and then whatever a change reaches.
  bool settle_reached(const std::vector<NodeId>& rest, std::map<NodeId, NodeAnalysis>& before) {
    std::vector<std::size_t> place(project_.nodes.size());
    for (std::size_t i = 0; i < rest.size(); ++i) place[rest[i]] = i + 1;
    const auto settle_again = [&](const std::vector<NodeId>& wave) {
      for (const NodeId id : wave) {
        const auto& remembered = result_.memory->nodes;
        if (const auto known = remembered.find(project_.nodes[id].name.key()); known != remembered.end())
          recalled_[id].rendered = known->second.rendered;
        compiler_->forget_rendered(project_.nodes[id].name);
        recalled_[id].binding = result_.nodes[id].binding;
        before.emplace(id, std::exchange(result_.nodes[id], {result_.nodes[id].id}));
        open_[id] = true;
      }
      find_inputs(wave);
      const auto reads_later = [&](NodeId id) {
        return std::ranges::any_of(result_.nodes[id].inputs,
                                   [&](NodeId input) { return place[id] > 0 && place[input] >= place[id]; });
      };
      if (std::ranges::any_of(wave, reads_later)) return false;
      settle(wave);
      return std::ranges::none_of(wave, [&](NodeId id) { return open_[id] || reads_later(id); });
    };
    result_.analysed = 0;
    std::vector<bool> changed(project_.nodes.size());
    for (std::vector<NodeId>& wave : waves_from(rest, result_)) {
      std::erase_if(wave, [&](NodeId id) {
        return id != rest[0] && std::ranges::none_of(result_.nodes[id].inputs, [&](NodeId i) { return changed[i]; });
      });
      if (!settle_again(wave)) return false;
      for (const NodeId id : wave) {
        // A table that keeps its rows is held against the logic of the views that it reads through.
        const bool shows_logic = options_.lake != nullptr && project_.nodes[id].write.traits().is_view() &&
                                 (id != rest[0] || before[id].logic != result_.nodes[id].logic);
        changed[id] = shows_logic || !reads_the_same(before[id], result_.nodes[id]);
      }
    }
    const std::vector<bool> testers = testers_of(project_, result_, changed);
    for (NodeId id = 0; id < testers.size(); ++id) {
      if (testers[id] && !before.contains(id) && !settle_again({id})) return false;
    }
    return true;
  }

  void remember() {
    for (NodeId id = 0; id < project_.nodes.size(); ++id) {
      recalled_[id].binding = result_.nodes[id].binding;
      memory_->nodes.emplace(project_.nodes[id].name.key(), std::move(recalled_[id]));
    }
    memory_->cache = std::move(scripts_.used);
    result_.compiled = scripts_.compiled;
    result_.memory = memory_;
  }

  /// A model that does not compile still comes after what it seems to read.
  void give_up_on(NodeId id, const Diagnostic& refusal) {
    const Node& node = compiler_->rendered(project_.nodes[id]);
    // A malformed annotation is the likely cause, and is reported already.
    if (!node.malformed) result_.nodes[id].diagnostics.push_back(refusal);
    for (const auto& table : duck::guess_references(std::get<project::SqlModel>(node.body).text.text())) {
      const auto input = find_builder(project_, {table.schema.empty() ? "main" : table.schema, table.table});
      if (input && input != id) add_input(id, *input);
    }
    units_[id].reset();
  }

  void add_input(NodeId id, NodeId input) {
    auto& inputs = result_.nodes[id].inputs;
    const auto at = std::ranges::lower_bound(inputs, input);
    if (at == inputs.end() || *at != input) inputs.insert(at, input);
  }

  void find_inputs(const std::vector<NodeId>& nodes) {
    std::vector<ScriptUnit*> units;
    for (const NodeId id : nodes) {
      const Node& node = project_.nodes[id];
      const bool is_manual = node.write.traits().runs_statements;
      append(result_.nodes[id].diagnostics, node.diagnostics);
      if (!is<project::SqlModel>(node) || (is_manual && !node.write.contract)) continue;
      if (node.late || has_errors(node.diagnostics)) continue;
      units.push_back(&units_[id].emplace(ScriptUnit{node.span.file, &node}));
    }
    scripts_.find_reads(units);
    for (const NodeId id : nodes) {
      if (units_[id] && units_[id]->refusal) give_up_on(id, *units_[id]->refusal);
      if (units_[id]) result_.nodes[id].inputs = units_[id]->reads;
      if (const auto* script = std::get_if<project::ScriptModel>(&project_.nodes[id].body)) {
        for (const auto& [name, span, format] : script->reads) {
          const auto input = find_builder(project_, name);
          if (input) add_input(id, *input);
          if (!input)
            result_.nodes[id].diagnostics.push_back(unknown_table(name.str(), span, scripts_.relation_names()));
        }
      }
      for (const auto& name : project_.nodes[id].after) {
        if (const auto input = project_.find(name)) add_input(id, *input);
      }
      waits_for_[id] = result_.nodes[id].inputs;
    }
  }

  void settle_waves() {
    Edges readers = reversed(waits_for_);
    std::vector<std::ptrdiff_t> missing(open_.size());
    std::vector<NodeId> wave;
    const auto count_missing = [&](NodeId id) {
      missing[id] = std::ranges::count_if(waits_for_[id], [&](NodeId input) { return open_[input]; });
    };
    for (NodeId id = 0; id < open_.size(); ++id) {
      count_missing(id);
      if (open_[id] && missing[id] == 0) wave.push_back(id);
    }
    while (!wave.empty()) {
      throw_if_interrupted();
      settle(wave);
      std::vector<NodeId> next;
      for (const NodeId id : wave) {
        if (open_[id]) continue;
        for (const NodeId reader : readers[id]) {
          if (open_[reader] && --missing[reader] == 0) next.push_back(reader);
        }
      }
      for (const NodeId id : wave) {
        if (!open_[id]) continue;
        waits_for_[id] = units_[id] ? units_[id]->awaits : awaited_[id];
        for (const NodeId input : waits_for_[id]) readers[input].push_back(id);
        count_missing(id);
        if (missing[id] == 0) next.push_back(id);
      }
      std::ranges::sort(next);
      wave = std::move(next);
    }
  }

  /// What is still open waits in a circle. False where nothing is.
  bool break_deadlock() {
    const auto cycle = find_cycle(waits_for_, open_);
    if (cycle.empty()) return false;
    for (std::size_t i = 0; i < cycle.size(); ++i) {
      // It only waited to see whether a computed name means that node.
      if ((units_[cycle[i]] ? units_[cycle[i]]->awaits : awaited_[cycle[i]]).empty()) continue;
      std::erase(waits_for_[cycle[i]], cycle[(i + 1) % cycle.size()]);
      return true;
    }
    report_cycle(cycle);
    for (const NodeId id : cycle) close_unbound(id, NodeState::Broken);
    return true;
  }

  void report_cycle(const std::vector<NodeId>& cycle) {
    const Node& first = project_.nodes[cycle[0]];
    Span span = first.span;
    if (const auto& unit = units_[cycle[0]]) {
      for (const auto& table : unit->known.references) {
        if (find_builder(project_, {table.schema.empty() ? "main" : table.schema, table.table}) !=
            cycle[1 % cycle.size()])
          continue;
        span = token_span(unit->file, table.offset);
        break;
      }
    }
    std::string path;
    for (const NodeId id : cycle) path += project_.nodes[id].name.str() + " -> ";
    result_.nodes[cycle[0]].diagnostics.push_back(
        cycle.size() == 1 ? error(kCycle, first.name.str() + " reads itself", span,
                                  "to take only new rows, remove this and write `-- @materialize append "
                                  "cursor=COLUMN`, or `merge` with `cursor=`")
                          : error(kCycle, "these models read each other in a circle: " + path + first.name.str(), span,
                                  "move what they share into a model of its own"));
  }

  void close(NodeId id) {
    open_[id] = false;
    result_.order.push_back(id);
    if (!units_[id]) return;
    append(result_.nodes[id].diagnostics, units_[id]->diagnostics);
    units_[id].reset();
  }

  void close_unbound(NodeId id, NodeState state) {
    assume_contract(project_.nodes[id], state, result_.nodes[id]);
    close(id);
  }

  void close_bound(NodeId id, std::shared_ptr<const Binding> binding) {
    NodeAnalysis& analysed = result_.nodes[id];
    analysed.binding = std::move(binding);
    if (const auto& reason = compiler_->rendered(project_.nodes[id]).opaque) {
      Binding hidden = *loaded_binding(analysed.binding->columns, lineage::Opaque{*reason});
      for (auto& column : hidden.facts.columns) column.nullable = true;
      for (const NodeId input : analysed.inputs) hidden.facts.relations.push_back(project_.nodes[input].name.str());
      analysed.binding = std::make_shared<const Binding>(std::move(hidden));
    }
    analysed.logic = logic_of(project_.nodes[id], *analysed.binding, units_[id] ? &units_[id]->known.tokens : nullptr);
    follow_view_logic(project_, options_, id, result_);
    decide_shape(project_, id, options_, result_.nodes, analysed);
    close(id);
  }

  /// The stored columns of a node that is read and not built.
  [[nodiscard]] const Columns* stand_in(NodeId id) const {
    const auto found = options_.discovered.find(id);
    return found != options_.discovered.end() && !found->second.empty() ? &found->second : nullptr;
  }

  void settle_source(NodeId id) {
    auto& diagnostics = result_.nodes[id].diagnostics;
    auto columns = describe_source(scripts_.scratch().connection(), project_, id, options_, diagnostics, &shared_);
    if (const Columns* stored = stand_in(id); stored != nullptr && !columns && !has_errors(diagnostics))
      columns = *stored;
    if (columns) return close_bound(id, loaded_binding(std::move(*columns), lineage::Source{}));
    close_unbound(id, has_errors(diagnostics) ? NodeState::Broken : NodeState::Deferred);
  }

  void settle_script(NodeId id) {
    const auto& contract = project_.nodes[id].write.contract;
    if (!contract) return close_unbound(id, NodeState::Broken);
    Binding binding =
        *loaded_binding(contract->columns,
                        lineage::Opaque{fmt::format("it is computed by {} code", project_.nodes[id].language()->name)});
    for (const NodeId input : result_.nodes[id].inputs)
      binding.facts.relations.push_back(project_.nodes[input].name.str());
    close_bound(id, std::make_shared<const Binding>(std::move(binding)));
  }

  void settle_pivot(NodeId id) {
    NodeAnalysis& analysed = result_.nodes[id];
    const Node& node = project_.nodes[id];
    analysed.depends_on_data = true;
    scripts_.report_unknown_tables(*units_[id]);
    if (const auto found = options_.discovered.find(id); found != options_.discovered.end()) {
      return close_bound(id,
                         loaded_binding(found->second, lineage::Opaque{"a PIVOT with no IN list makes its columns"}));
    }
    const bool is_broken = !units_[id]->diagnostics.empty();
    if (!node.write.contract && !is_broken) {
      analysed.diagnostics.push_back(
          note(kDeferred,
               fmt::format("the columns of {} depend on its data, so it is checked when it runs", node.name.str()),
               scripts_.script_of(*units_[id]).statements.back().span_at(0),
               "give the PIVOT an IN list, or the model an `@schema`"));
    }
    close_unbound(id, is_broken ? NodeState::Broken : NodeState::Deferred);
  }

  [[nodiscard]] NodeState worst_input(NodeId id) const {
    NodeState worst = NodeState::Bound;
    for (const NodeId input : result_.nodes[id].inputs) worst = std::max(worst, result_.nodes[input].state);
    return worst;
  }

  /// For a model whose own text or whose inputs' columns are not known.
  void close_unknown(NodeId id, NodeState worst) {
    close_unbound(id, worst == NodeState::Deferred ? NodeState::Deferred : NodeState::Blocked);
    if (NodeAnalysis& analysed = result_.nodes[id]; analysed.state == NodeState::Deferred && stand_in(id) != nullptr) {
      analysed.state = NodeState::Bound;
      analysed.columns = analysed.table_columns = *stand_in(id);
    }
  }

  /// Whether a template is to wait for a node. It does so once, since the node may be waiting for it.
  [[nodiscard]] bool must_wait(NodeId id, NodeId other) const {
    return open_[other] && std::ranges::count(awaited_[id], other) == 0;
  }

  /// Makes `rendered` the model, and finds what it reads. False where it does not compile.
  bool adopt(NodeId id, const std::shared_ptr<const Node>& rendered) {
    compiler_->add_rendered(rendered);
    ScriptUnit& unit = units_[id].emplace(ScriptUnit{rendered->span.file, rendered.get()});
    unit.own_columns = continued_columns(project_, id, options_);
    std::vector<ScriptUnit*> units{&unit};
    scripts_.find_reads(units);
    if (!unit.refusal) return true;
    give_up_on(id, *unit.refusal);
    close_unbound(id, NodeState::Broken);
    return false;
  }

  /// Null where the node is closed, or waits.
  std::shared_ptr<const Node> rendering_of(NodeId id) {
    const Node& node = project_.nodes[id];
    const auto& earlier = recalled_[id].rendered;
    if (asks_ == Asks::WhatIsNew && earlier) return earlier;
    NodeAnalysis& analysed = result_.nodes[id];
    AnalysedWarehouse warehouse(project_, result_, options_, scripts_, id,
                                [&](NodeId other) { return must_wait(id, other); });
    try {
      return with_rendering(node, node.late->render(warehouse));
    } catch (const Unsettled& unsettled) {
      awaited_[id].push_back(unsettled.node);
    } catch (const project::NotYet&) {
      if (asks_ != Asks::Everything && earlier && earlier->late->logic() == node.late->logic()) return earlier;
      analysed.awaits_rows = true;
      if (!options_.is_running) {
        analysed.diagnostics.push_back(note(
            kAwaitsRows, fmt::format("{} depends on rows, so it is checked when it runs", node.name.str()), node.span));
      }
      recalled_[id].rendered.reset();
      close_unknown(id, NodeState::Deferred);
    } catch (const Failure& failure) {
      throw_if_interrupted();
      analysed.diagnostics.push_back(to_diagnostic(failure, node.span));
      recalled_[id].rendered.reset();
      close_unbound(id, NodeState::Broken);
    }
    return nullptr;
  }

  /// Renders a model whose inputs are settled. False where it is closed, or waits for more.
  bool render(NodeId id) {
    if (const NodeState worst = worst_input(id); worst != NodeState::Bound) {
      recalled_[id].rendered.reset();
      close_unknown(id, worst);
      return false;
    }
    const auto rendered = rendering_of(id);
    if (!rendered) return false;
    recalled_[id].rendered = rendered;
    if (!adopt(id, rendered)) return false;
    const std::vector<NodeId> reads = units_[id]->reads;
    const std::size_t waited = awaited_[id].size();
    std::ranges::copy_if(reads, std::back_inserter(awaited_[id]), [&](NodeId other) { return must_wait(id, other); });
    if (awaited_[id].size() > waited) {
      units_[id].reset();
      return false;
    }
    result_.nodes[id].inputs = reads;
    append(result_.nodes[id].diagnostics, rendered->diagnostics);
    const auto circle = std::ranges::find_if(reads, [&](NodeId other) { return open_[other]; });
    if (circle == reads.end()) return true;
    report_cycle(*circle == id ? std::vector{id} : std::vector{id, *circle});
    close_unbound(id, NodeState::Broken);
    return false;
  }

  /// Settles a SQL model that cannot be bound. False where it can.
  bool settle_unbindable(NodeId id) {
    if (!units_[id] && project_.nodes[id].late && !render(id)) return true;
    if (!units_[id]) {
      close_unbound(id, NodeState::Broken);
      return true;
    }
    const NodeState worst = worst_input(id);
    if (worst == NodeState::Bound && units_[id]->known.dynamic_pivot) {
      settle_pivot(id);
      return true;
    }
    if (worst == NodeState::Bound) return false;
    scripts_.report_unknown_tables(*units_[id]);
    close_unknown(id, worst);
    return true;
  }

  void settle_models(const std::vector<NodeId>& models) {
    std::vector<ScriptUnit*> units;
    for (const NodeId id : models) units.push_back(&*units_[id]);
    scripts_.bind(units);
    for (const NodeId id : models) {
      ScriptUnit& unit = *units_[id];
      if (!unit.awaits.empty()) continue;
      result_.analysed += unit.was_bound_afresh || !unit.is_bound ? 1 : 0;
      result_.nodes[id].inputs = unit.reads;
      if (!unit.is_bound) {
        close_unbound(id, NodeState::Broken);
        continue;
      }
      const auto distinct =
          unit.model->write.as_in_duckdb ? with_distinct_names(*unit.model, unit.known.binding->columns) : nullptr;
      if (!distinct) {
        close_bound(id, unit.known.binding);
      } else if (adopt(id, distinct)) {
        settle_models({id});
      }
    }
  }

  void settle(const std::vector<NodeId>& wave) {
    std::vector<NodeId> seeds;
    std::vector<NodeId> models;
    for (const NodeId id : wave) {
      const Node& node = project_.nodes[id];
      if (is<project::SqlModel>(node)) {
        if (!settle_unbindable(id)) models.push_back(id);
      } else if (is<project::ScriptModel>(node)) {
        settle_script(id);
      } else if (asks_ != Asks::Everything && recalled_[id].binding) {
        close_bound(id, recalled_[id].binding);
      } else if (node.malformed || has_errors(node.diagnostics) || asks_ == Asks::Nothing) {
        close_unbound(id, NodeState::Broken);
      } else if (is<project::Source>(node)) {
        settle_source(id);
      } else {
        seeds.push_back(id);
      }
    }
    std::vector<Diagnostics> problems;
    const auto bindings = scripts_.describe_seeds(seeds, problems);
    for (std::size_t i = 0; i < seeds.size(); ++i) {
      append(result_.nodes[seeds[i]].diagnostics, problems[i]);
      bindings[i] ? close_bound(seeds[i], bindings[i]) : close_unbound(seeds[i], NodeState::Broken);
    }
    settle_models(models);
  }

  /// A macro that no model calls must be sound too.
  void check_macros() {
    std::vector<ScriptUnit> macros;
    for (auto& name : result_.compiler->macro_names()) macros.push_back({.macro = std::move(name)});
    std::vector<ScriptUnit*> units;
    for (auto& unit : macros) units.push_back(&unit);
    scripts_.find_reads(units);
    std::erase_if(units, [&](const ScriptUnit* unit) {
      return std::ranges::any_of(unit->reads, [&](NodeId id) { return result_.nodes[id].state != NodeState::Bound; });
    });
    // Those that lead up to a macro which is too large are nearly so, and would keep its error waiting.
    if (std::ranges::none_of(macros, [](const ScriptUnit& unit) { return unit.refusal.has_value(); }))
      scripts_.bind(units);
    for (const auto& unit : macros) append(unowned_, unit.refusal ? Diagnostics{*unit.refusal} : unit.diagnostics);
  }

  void check_engine(NodeId id) {
    const Node& node = project_.nodes[id];
    const NodeAnalysis& analysed = result_.nodes[id];
    const std::string engine = node.engine ? node.engine->value + " " + timezone_of(project_, node) : "";
    const bool was_accepted =
        analysed.binding && analysed.binding == recalled_[id].binding && engine == recalled_[id].engine;
    if (node.engine && !was_accepted) check_engine_model(project_, id, scripts_, result_);
    recalled_[id].engine = has_errors(analysed.diagnostics) ? "" : engine;
  }

  void check_extras(NodeId id) {
    const Node& node = project_.nodes[id];
    NodeAnalysis& analysed = result_.nodes[id];
    check_engine(id);
    check_continuous(project_, id, scripts_, result_);
    check_freshness(node, analysed);
    check_script_exchange(project_, result_, id);
    if (!node.declared_lineage.empty() || !node.docs.empty()) {
      check_declared_lineage(project_, result_, id, analysed.diagnostics);
    }
    const bool asks_sinks = asks_ == Asks::Everything || (asks_ != Asks::Nothing && !recalled_[id].binding);
    if (!node.sinks.empty() && analysed.state == NodeState::Bound && asks_sinks) {
      check_sinks(scripts_.scratch().connection(), project_, id, analysed, options_, analysed.diagnostics);
    }
  }

  void list_diagnostics() {
    result_.has_project_errors = has_errors(unowned_);
    result_.diagnostics = std::move(unowned_);
    for (NodeId id = 0; id < project_.nodes.size(); ++id) {
      NodeAnalysis& analysed = result_.nodes[id];
      analysed.has_errors = project_.nodes[id].malformed || has_errors(analysed.diagnostics);
      append(result_.diagnostics, analysed.diagnostics);
    }
  }

  void gather_diagnostics() {
    blame_recorded_schemas(project_, options_, result_);
    list_diagnostics();
    if (asks_ != Asks::Nothing && std::ranges::any_of(project_.nodes, is<project::Source>)) {
      explain_drift(project_, options_, result_);
    }
    sort_diagnostics(result_.diagnostics);
  }

  const project::Project& project_;
  const AnalysisOptions& options_;
  Asks asks_;
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
  std::vector<Memory::Node> recalled_;
  Analysis result_;
  ScriptAnalyser scripts_;
  std::vector<std::optional<ScriptUnit>> units_;  ///< of the SQL models that compiled and are still open
  std::vector<bool> open_;
  Edges waits_for_;
  Edges awaited_;  ///< what each template has waited for, beyond the inputs that it declares
  std::shared_ptr<Compiler> compiler_;
  Diagnostics unowned_;
  std::optional<TemporaryDirectory> shared_;  ///< among the connectors that this pass asks
};

}  // namespace

Analysis Analyser::update(const project::Project& project, const AnalysisOptions& options, Asks asks) {
  const auto cache_file = project.work_directory() / "analysis.cache";
  if (!memory_) {
    memory_ =
        std::make_shared<const Memory>(Memory{mode_ == Mode::Cached ? BindingCache::load(cache_file) : BindingCache()});
  }
  const auto earlier = memory_;
  Pass pass(project, options, *earlier, mode_ == Mode::Sandboxed ? Asks::Nothing : asks);
  Analysis analysis = pass.run();
  memory_ = analysis.memory;
  if (mode_ == Mode::Cached && pass.has_learned()) memory_->cache.save(cache_file);
  return analysis;
}

Analysis Analyser::analyse(const project::Project& project, const AnalysisOptions& options) {
  return update(project, options, Asks::Everything);
}

Analysis Analyser::resume(const project::Project& project, const AnalysisOptions& options) {
  return update(project, options, Asks::WhatIsNew);
}

Analysis Analyser::revise(const project::Project& project, const AnalysisOptions& options) {
  return update(project, options, Asks::WhatIsNewAndTemplates);
}

bool Analyser::follow_edit(const project::Project& project, const AnalysisOptions& options, NodeId edited,
                           Analysis& analysis, const duck::Database& warm) const {
  if (mode_ == Mode::Sandboxed || has_cycle(analysis)) return false;
  Pass pass(project, options, std::move(analysis), warm);
  const bool has_followed = pass.follow(edited);
  analysis = pass.take();
  return has_followed;
}

Analysis analyse(const project::Project& project, const AnalysisOptions& options) {
  return Analyser().analyse(project, options);
}

}  // namespace hw::analysis
