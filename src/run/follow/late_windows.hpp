#pragma once

#include "run/decide/decide.hpp"

namespace hw::run {

/// Finds the built windows whose rows a change of an input has altered. The plan narrows down which can be, and those
/// are computed again and compared. Everything that the model reads must be committed.
lake::WindowCheck check_windows(const Context& context, NodeId id, const Decision& decision, const lake::Lake& lake);

/// Calls `each` with the difference, beyond rounding, from the stored rows of some of these windows to what the model
/// gives for them now, until all are covered. It sets the connection's time zone.
void compare_windows(const Context& context, NodeId id, const std::vector<WindowState>& windows, const lake::Lake& lake,
                     duck::Connection& connection,
                     const std::function<void(const duck::Sql& difference, const duck::Sql& fresh)>& each);

/// The columns that a model gives and its table has, with the table's types.
Columns compared_columns(const Context& context, NodeId id);

/// The difference beyond rounding, where a stored row may have NULL in a column that was added after it.
duck::Sql difference_from_query(const Context& context, NodeId id, const duck::Sql& stored, const duck::Sql& fresh,
                                const Columns& columns);

}  // namespace hw::run
