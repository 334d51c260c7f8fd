#pragma once

#include "lake/strategies.hpp"

/// How two sets of rows differ, counting repeats. Values that SQL calls equal still differ where a function could tell
/// them apart, as it can 0.0 and -0.0.
namespace hw::lake {

/// The column of a difference that says how many more of a row there are afterwards. It is never 0.
inline constexpr duck::Identifier kSurplus{"(surplus)"};

/// Whether rows with these columns can be compared. A VARIANT hides its type from every comparison.
bool can_compare(const Columns& columns);

/// Each row whose count differs, in `columns` and kSurplus. Both queries have at least `columns`, which may be none.
duck::Sql difference(const duck::Sql& before, const duck::Sql& after, const Columns& columns);

/// The same, but without pairs of rows that differ only as much as two orders of summing floating-point numbers can.
/// A row stands once for each copy, so kSurplus is 1 or -1.
duck::Sql difference_beyond_rounding(const duck::Sql& before, const duck::Sql& after, const Columns& columns);

/// What to delete from a table and to add, as queries.
struct Edit {
  duck::Sql removed;  ///< the table's columns and `rowid`
  duck::Sql added;
};

/// Whether a table can be given rows with these columns by an Edit.
bool can_edit(const StoredTable& table, const Columns& columns);

/// The least that turns the rows `stored`, which has `rowid` too, into `fresh`. It reads a temporary table, which is
/// named `name`.
Edit least_edit(duck::Connection& connection, const duck::Sql& name, const duck::Sql& stored, const duck::Sql& fresh,
                const Columns& columns);

struct Edited {
  WriteOutcome outcome;
  std::int64_t removed = 0;
};

/// Both work in the open transaction. `columns` are those of the edit.
Change apply_edit(Lake& lake, const RelationName& table, const Columns& columns, const Edit& edit);
Edited edit_table(Lake& lake, const StoredTable& table, const Edit& edit);

}  // namespace hw::lake
