#pragma once

#include <string>
#include <string_view>

#include "base/mapped_text.hpp"
#include "dbt/warehouse.hpp"

/// DuckDB's parser accepts some of another warehouse's SQL and misreads it: a string or a date part as a column,
/// a comment as a division. These edits respell it.
namespace hw::dbt {

/// Strings, quoted names and comments. After these, DuckDB's lexer splits the text as the warehouse does.
Edits quote_edits(std::string_view text, const Warehouse& warehouse);

/// Paths into a value, date parts, and a few keywords, in text that has been through `quote_edits`.
Edits word_edits(std::string_view text, const Warehouse& warehouse);

/// What dbt calls an ephemeral model's CTE starts with this.
constexpr std::string_view kEphemeralPrefix = "__dbt__cte__";

/// `text` with the CTEs that dbt injected for ephemeral models turned into spaces. Their names then read as tables.
std::string without_ephemeral_ctes(const std::string& text, const Warehouse& warehouse);

}  // namespace hw::dbt
