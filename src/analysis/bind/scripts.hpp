#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "analysis/bind/cache.hpp"
#include "analysis/bind/scratch.hpp"

namespace hw::analysis {

/// A model, a test or a macro on its way to being bound.
struct ScriptUnit {
  SourcePtr file;
  const project::Node* model = nullptr;  ///< null for a test or a macro
  std::string macro;
  /// Of the model's own stored table, where its query may read that.
  const Columns* own_columns = nullptr;
  /// Compiled only where the cache will not do. Ask `ScriptAnalyser::script_of`.
  std::optional<Script> script;
  /// Why it does not compile. Nothing below is then known.
  std::optional<Diagnostic> refusal;
  Hash key;
  CacheEntry known;
  std::vector<NodeId> reads;  ///< sorted, each once
  Diagnostics diagnostics;
  /// Nodes that a computed table name may mean. Where `bind` leaves this set, bind again once they are bound.
  std::vector<NodeId> awaits;
  bool is_bound = false;  ///< `known.binding` holds for today's inputs
  bool was_bound_afresh = false;
};

/// Finds what scripts read and binds them, taking what it can from the cache.
class ScriptAnalyser {
 public:
  ScriptAnalyser(const project::Project& project, const Analysis& analysis, const BindingCache& cache,
                 std::optional<KnownFiles> sandbox);

  /// Fills `key`, `known` and `reads`. Takes out those that get a `refusal` instead.
  void find_reads(std::vector<ScriptUnit*>& units);
  const Script& script_of(ScriptUnit& unit);
  /// Every node that they read must be Bound. Gives each a binding, errors, or `awaits`.
  void bind(const std::vector<ScriptUnit*>& units);
  /// For a script that cannot be bound yet: reports the tables that it names and nothing builds.
  void report_unknown_tables(ScriptUnit& unit) const;

  /// The columns of these seeds, or the reason why not in `diagnostics`.
  std::vector<std::shared_ptr<const Binding>> describe_seeds(const std::vector<NodeId>& seeds,
                                                             std::vector<Diagnostics>& diagnostics);

  /// Makes these Bound nodes empty tables in `scratch()`.
  void add_tables(const std::vector<NodeId>& nodes);
  Scratch& scratch() { return scratch_; }
  [[nodiscard]] bool is_sandboxed() const { return is_sandboxed_; }
  [[nodiscard]] const std::vector<std::string>& relation_names() const;

  /// Every entry that this analysis used, and whether any is new and worth saving.
  BindingCache used;
  bool has_learned = false;
  std::atomic<std::size_t> compiled = 0;

 private:
  using TellScratch = void (Scratch::*)(const RelationName&, const Columns&);

  void tell_scratch(const std::vector<NodeId>& nodes, TellScratch tell);
  [[nodiscard]] Hash inputs_hash(const ScriptUnit& unit);
  void recall_or_compile(ScriptUnit& unit);
  void resolve_references(ScriptUnit& unit) const;
  void accept(ScriptUnit& unit, BindOutcome outcome);
  bool can_be_stored(ScriptUnit& unit);
  [[nodiscard]] std::vector<NodeId> computed_name_candidates(const ScriptUnit& unit, const duck::SqlError& error) const;

  const project::Project& project_;
  const Analysis& analysis_;
  const BindingCache& cache_;
  bool is_sandboxed_;
  Scratch scratch_;
  std::vector<std::optional<Hash>> shapes_;  ///< by NodeId
  mutable std::vector<std::string> relation_names_;
};

/// The binding of something that is loaded, not queried: each column has this origin.
std::shared_ptr<const Binding> loaded_binding(Columns columns, const lineage::Origin& origin);

}  // namespace hw::analysis
