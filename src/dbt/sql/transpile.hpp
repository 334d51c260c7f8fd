#pragma once

#include <string>
#include <variant>
#include <vector>

namespace hw::dbt {

struct Translated {
  std::string sql;
};
/// sqlglot could not read it.
struct Refused {
  std::string message;
};
/// sqlglot could not be run.
struct NoTranslator {
  std::string cause;
};
using Translation = std::variant<NoTranslator, Translated, Refused>;

/// Each text, from sqlglot's `dialect` into DuckDB's. Those that the user's cache lacks go to one Python process.
std::vector<Translation> transpile(const std::vector<std::string>& texts, const std::string& dialect);

}  // namespace hw::dbt
