#pragma once

#include <vector>

#include "lineage/plan/expressions.hpp"

/// What each operator does to the rows of its children.
namespace hw::lineage::walk {

void project(const plan::Projection& step, Rows& rows);
void list_values(const plan::Values& step, Rows& rows);
void filter(const plan::Filter& step, Rows& rows);
void aggregate(const plan::Aggregate& step, Rows& rows);
void add_windows(const plan::Window& step, Rows& rows);
void unnest(const plan::Unnest& step, Rows& rows);
void call_table_function(const plan::TableFunction& step, const Hash& settings, Rows& rows);
void sort(const plan::Sort& step, const Hash& settings, Rows& rows);
void limit(const plan::Limit& step, const Hash& settings, Rows& rows);
void sample(const Hash& settings, Rows& rows);
void distinct(const plan::Distinct& step, const Hash& settings, Rows& rows);
void pivot(const plan::Pivot& step, const Hash& settings, Rows& rows);
void take_scalar(Rows& rows);

/// These leave their result in `left`, and in the first of `branches`.
void join(const plan::Join& step, Rows& left, Rows& right);
void combine(const plan::SetOperation& step, std::vector<Rows>& branches);

/// Rows are grouped or told apart by `keys`.
void group_by(const Values& keys, Rows& rows);

}  // namespace hw::lineage::walk
