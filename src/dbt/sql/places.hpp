#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dbt/sql/model_sql.hpp"

namespace hw::dbt {

/// Finds things in a model's compiled SQL.
class Places {
 public:
  Places(const Node& node, const ModelSql& model, const Warehouse& warehouse);

  /// The select item around `offset`. In translated SQL, which has other offsets, the last item that is named `name`.
  [[nodiscard]] Span item(std::optional<std::size_t> offset, const std::string& name) const;
  /// The dotted name at `offset`.
  [[nodiscard]] Span name(std::optional<std::size_t> offset) const;

 private:
  struct Item {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string last_word;
  };

  SourcePtr file_;
  const ModelSql& model_;
  std::vector<Item> items_;  ///< in the compiled SQL, each after those inside it
};

}  // namespace hw::dbt
