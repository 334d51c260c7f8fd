#pragma once

#include <optional>
#include <vector>

#include "analysis/bind/cache.hpp"
#include "analysis/bind/scratch.hpp"

namespace hw::analysis {

/// A model, a test or a macro on its way to being bound.
struct ScriptUnit {
  SourcePtr file;
  Script script;
  const project::Node* manual = nullptr;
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
  ScriptAnalyser(const project::Project& project, const AnalysisOptions& options, const Analysis& analysis);

  /// Fills `key`, `known` and `reads`.
  void find_reads(const std::vector<ScriptUnit*>& units);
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
  [[nodiscard]] const std::vector<std::string>& relation_names() const;

  /// Every entry that this analysis used. Writes the disk cache if any is new.
  std::shared_ptr<BindingCache> finish();

 private:
  [[nodiscard]] const CacheEntry* cached(const Hash& key) const;
  [[nodiscard]] Hash inputs_hash(const ScriptUnit& unit);
  void resolve_references(ScriptUnit& unit) const;
  void accept(ScriptUnit& unit, BindOutcome outcome);
  [[nodiscard]] std::vector<NodeId> computed_name_candidates(const ScriptUnit& unit, const duck::SqlError& error) const;

  const project::Project& project_;
  const AnalysisOptions& options_;
  const Analysis& analysis_;
  Scratch scratch_;
  BindingCache from_disk_;
  std::shared_ptr<BindingCache> used_ = std::make_shared<BindingCache>();
  bool learned_ = false;
  std::vector<std::optional<Hash>> shapes_;  ///< by NodeId
  mutable std::vector<std::string> relation_names_;
};

/// The binding of something that is loaded, not queried: each column has this origin.
std::shared_ptr<const Binding> loaded_binding(Columns columns, const lineage::Origin& origin);

}  // namespace hw::analysis
