#pragma once

#include "lake/difference.hpp"

/// Holds a stored table against all the rows of its query, whatever its strategy would look at.
namespace hw::lake {

/// What a table would hold if `rows` were its first write. Of an scd2 table, that is its current rows.
duck::Sql rows_once_written(const project::Strategy& strategy, const Columns& columns, const duck::Sql& rows);

/// The columns by which a stored row is the same row as one of the query's, though its values differ. Empty where the
/// strategy has none.
std::vector<std::string> identifying_columns(const project::Strategy& strategy);

/// Makes an incremental table equal `query`. Unless it is large, only the rows that differ are written.
struct Rewritten {
  Edited edited;
  bool is_replaced = false;
};
Rewritten write_in_full(Lake& lake, const Destination& to, const Query& query);

/// Makes a table that keeps its rows hold what `query` gives. A stored row that the query no longer has in any form may
/// be the only copy, and goes only with `discards`.
struct Restated {
  WriteOutcome outcome;
  std::int64_t only_copies = 0;  ///< that stayed
};
Restated restate_rows(Lake& lake, const Destination& to, const project::Strategy& strategy, const Query& query,
                      bool discards);

}  // namespace hw::lake
