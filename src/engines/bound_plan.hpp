#pragma once

#include <string>
#include <vector>

#include "duck/typed_plan.hpp"

/// DuckDB's bound plan, from which each engine's SQL is written.
namespace hw::engines {

/// Readies `own`, a new connection to `connection`'s database, to bind a model's query, and gives the plan. Temporary
/// objects end with their connection, and one transaction has one `now()`. Throws Unsupported for an operator that the
/// plan cannot represent, or a QueryFailure.
duck::typed::Operator bind_plan(duck::Connection& own, duck::Connection& connection, const std::string& timezone,
                                const std::vector<duck::Sql>& setup, const duck::Sql& query);

/// The parts of a condition that AND joins.
void add_conjuncts(const duck::typed::Expression& condition, std::vector<const duck::typed::Expression*>& conditions);

}  // namespace hw::engines
