#pragma once

#include "analysis/analysis.hpp"
#include "analysis/compile/compiler.hpp"

namespace hw::analysis {

/// Whether the facts account for everything that a query does, so that equal hashes mean equal results.
bool is_fully_resolved(const lineage::QueryFacts& facts);

/// Whether a query may give other rows or values from the same inputs.
bool is_volatile(const lineage::QueryFacts& facts);

/// A script's tokens, without comments or layout.
Hash token_hash(const Script& script);

/// `NodeAnalysis::logic`. `tokens` is the `token_hash` of a SQL model, and null for anything else.
Hash logic_of(const project::Node& node, const Binding& binding, const Hash* tokens);

}  // namespace hw::analysis
