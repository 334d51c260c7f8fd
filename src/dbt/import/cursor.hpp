#pragma once

#include <optional>
#include <string>
#include <variant>

#include "dbt/sql/model_sql.hpp"

namespace hw::dbt {

/// What `{% if is_incremental() %} where c > (select max(c) from {{ this }}) {% endif %}` means.
struct Cursor {
  std::string column;   ///< as an annotation spells it
  std::string overlap;  ///< a duration, or empty
  /// Takes the filter out of the parsed SQL. Nothing where dbt compiled the model without it.
  std::optional<Edit> removal;
};

/// The cursor that does what the model's `is_incremental()` block does, or why none is sure to.
std::variant<Cursor, std::string> find_cursor(const Node& model, const ModelSql& parsed);

}  // namespace hw::dbt
