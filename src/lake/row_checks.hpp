#pragma once

#include <string>
#include <vector>

#include "duck/database.hpp"

namespace hw::lake {

struct Offenders {
  std::int64_t count = 0;
  std::string sample;  ///< the first few, as a table
};

Offenders find_offenders(duck::Connection& connection, const duck::Sql& query);

/// Throws `problem`, with a sample, if `query` returns any row. `{}` in its message becomes their count of `noun`.
void refuse_rows(duck::Connection& connection, const duck::Sql& query, Diagnostic problem,
                 std::string_view noun = "row");

void refuse_repeated_keys(duck::Connection& connection, const duck::Sql& rows, const std::vector<std::string>& key,
                          std::string help);

/// `a.x IS NOT DISTINCT FROM b.x AND …`, so that NULL equals NULL. True for no columns.
duck::Sql same_values(const std::vector<std::string>& columns, duck::Pattern a, duck::Pattern b);

/// Those of `names` that are not in `left_out`.
std::vector<std::string> without(std::vector<std::string> names, const std::vector<std::string>& left_out);

}  // namespace hw::lake
