#pragma once

#include <functional>

#include "analysis/analysis.hpp"
#include "analysis/compile/compiler.hpp"

namespace hw::analysis {

/// Whether the facts account for everything that a query does, so that equal hashes mean equal results.
bool is_fully_resolved(const lineage::QueryFacts& facts);

/// Whether a query may give other rows or values from the same inputs.
bool is_volatile(const lineage::QueryFacts& facts);

/// A script's tokens, without comments or layout.
Hash token_hash(const Script& script);

/// The logic of a fully resolved query, were it to return only the columns that are wanted.
Hash query_logic(const Binding& binding, const std::function<bool(const std::string& column)>& is_wanted);

/// `NodeAnalysis::logic`. `tokens` is the `token_hash` of a SQL model, and null for anything else.
Hash logic_of(const project::Node& node, const Binding& binding, const Hash* tokens);

}  // namespace hw::analysis
