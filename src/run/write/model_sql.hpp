#pragma once

#include <vector>

#include "analysis/compile/compiler.hpp"
#include "lake/windows.hpp"
#include "run/context.hpp"

namespace hw::run {

/// A script as it runs: statements that come first, the query, and statements that remove what the first made.
struct RunnableSql {
  std::vector<duck::Sql> setup;
  duck::Sql query;
  std::vector<duck::Sql> cleanup;
  /// Where an error without a better place is shown.
  Span span;

  [[nodiscard]] bool mentions(std::string_view word) const;
};

RunnableSql runnable(const analysis::Script& script);

/// Runs `setup`, with the extensions that the script's file readers need.
void set_up(duck::Connection& connection, const RunnableSql& script);
void clean_up(duck::Connection& connection, const RunnableSql& script);

/// A SQL model, with the casts that its write adds.
RunnableSql model_sql(const Context& context, NodeId id, const project::Variables& window = {});

/// A view's definition, which needs no macro, variable or search path.
duck::Sql view_sql(const Context& context, NodeId id, duck::Connection& connection);

/// A manual model's statements as `setup`, each naming its table in the lake's catalog.
RunnableSql manual_sql(const Context& context, NodeId id, const lake::Lake& lake);

/// A DuckDB of its own, with an empty table for each relation that the node reads.
duck::Connection empty_inputs(const Context& context, NodeId id);

/// Whether a SQL model gives adjacent windows their rows in one pass: it ignores its window, or its plan proves so.
bool builds_windows_together(const Context& context, NodeId id);

/// Adjacent spans of time that one statement computes. The model's query runs once for each.
using Spans = std::vector<lake::Window>;

/// One for each run of adjacent windows.
Spans joined_windows(const std::vector<lake::NamedWindow>& windows);

/// The statements that compute these windows of a SQL model.
std::vector<Spans> window_statements(const Context& context, NodeId id, const std::vector<lake::NamedWindow>& windows,
                                     duck::Connection& connection);

/// The rows of these spans, and no others, whatever the model's query returns.
RunnableSql windowed_sql(const Context& context, NodeId id, const Spans& spans, duck::Connection& connection);

/// A SQL model as it is written, with the variables of a window if it is given one.
RunnableSql bare_sql(const Context& context, NodeId id, const std::optional<lake::Window>& window,
                     duck::Connection& connection);

/// `rows`, which has the stored types, cut to one window.
duck::Sql within(const Context& context, NodeId id, const duck::Sql& rows, const lake::Window& window,
                 duck::Connection& connection);

}  // namespace hw::run
