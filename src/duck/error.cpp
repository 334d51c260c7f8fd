#include "duck/error.hpp"

#include <simdjson.h>

#include "base/text.hpp"

namespace hw::duck {
namespace {

const Code kQueryFailed{"HW0400", "a statement failed",
                        "DuckDB could not finish a statement, and the message is its own. The usual causes are in the "
                        "data or the machine: a value that does not convert, an overflow, a missing file, a full disk. "
                        "Nothing that the statement wrote was kept."};

}  // namespace

SqlError parse_error(std::string_view text) {
  SqlError error{.message = std::string(text)};
  // A statement that is prepared has "Parser Error: " before the JSON.
  if (const auto json = text.find(": {\"exception_type\""); json != std::string_view::npos && !text.starts_with('{'))
    text.remove_prefix(json + 2);
  simdjson::dom::parser parser;
  simdjson::dom::object fields;
  if (parser.parse(simdjson::padded_string(text)).get(fields) != simdjson::SUCCESS) return error;
  for (const auto [key, element] : fields) {
    std::string_view value;
    if (element.get(value) != simdjson::SUCCESS) continue;
    if (key == "exception_type" || key == "error_type") error.type = lower(value);
    if (key == "exception_message" || key == "error_message") error.message = trim(value);
    if (key == "position") error.position = parse_integer(value);
    if (key == "error_subtype") error.subtype = value;
    if (key == "name") error.name = value;
    if (key == "type") error.entry_type = value;
    if (key == "candidates" && !value.empty()) error.candidates = split(value, ',');
  }
  return error;
}

QueryFailure::QueryFailure(SqlError error) : Failure(kQueryFailed, error.message), error(std::move(error)) {
  // Any query can trip over a file of the lake, and DuckDB names only its path.
  const std::string& said = this->error.message;
  if (said.find("/ducklake-") != std::string::npos && said.find("write") == std::string::npos)
    diagnostic.help =
        "if a file of the lake is missing or damaged, `headwater verify --files` names its table and the repair";
  // DuckLake drops the first error of its catalog, and reports the next.
  const auto says = [&](std::string_view words) { return said.find(words) != std::string::npos; };
  if (says("execute query \"ROLLBACK\"") ||
      (says("Current transaction is aborted") && (says("DuckLake") || says("Attempting to fetch"))))
    diagnostic.notes.emplace_back("an earlier statement failed, most often because the catalog's connection was lost");
}

}  // namespace hw::duck
