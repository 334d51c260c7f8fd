#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/dbt/names.hpp"

namespace hw::project::dbt {

struct PlainModel {
  MappedText text;
  std::vector<RelationName> reads;
  std::string config;  ///< its calls of `config`, as they are written
};

/// Renders a file whose only Jinja is comments, and calls of `ref`, `source` and `config` with constants. Nothing for
/// any other, or where a name is unknown. python/headwater/dbt/plain.py recognizes the same files.
std::optional<PlainModel> render_plain(const SourcePtr& file, const TableNames& names);

}  // namespace hw::project::dbt
