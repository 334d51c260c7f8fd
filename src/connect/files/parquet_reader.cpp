#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "connect/files/reader.hpp"
#include "duck/convert.hpp"
#include "duck/nested.hpp"
#include "types/common_type.hpp"

namespace hw::connect::files {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kTypesDiffer{"HW0518", "a column has different types in different files",
                        "The files of a source are matched by column name. Where their types differ, some type must "
                        "hold the values of all. Otherwise declare the column: each file's values are then converted "
                        "to that type, and one that would change is an error."};

/// Files with one schema.
struct Group {
  Columns columns;
  std::vector<std::size_t> files;
  std::vector<std::string> paths;
};

/// Describing each of thousands of files would be slow, so one query reads all their footers first.
std::vector<Group> group_by_schema(Input& input) {
  std::vector<std::string> paths;
  for (const auto& file : input.files) paths.push_back(input.location(file));
  std::map<std::string, std::string> schemas;
  if (paths.size() > 1) {
    const Sql query =
        sql("SELECT file_name, CAST(sum(hash(column_id, name, type, type_length, num_children, converted_type, scale, "
            "precision, logical_type, duckdb_type)) AS VARCHAR) FROM parquet_schema({}) GROUP BY ALL",
            path_list(paths));
    for (const auto& row : input.duck.query(query).rows) schemas[row.text(0)] = row.text(1);
  }
  std::vector<Group> groups;
  std::map<std::string, std::size_t> known;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto [group, is_new] = known.emplace(schemas.emplace(paths[i], paths[i]).first->second, groups.size());
    if (is_new) {
      groups.push_back(
          {input.duck.describe(sql("FROM read_parquet({}, hive_partitioning = false)", path_list({paths[i]})))});
    }
    groups[group->second].files.push_back(i);
    groups[group->second].paths.push_back(paths[i]);
  }
  return groups;
}

/// Writers give some type to a column with no values, and pandas makes a DOUBLE of whole numbers beside a NULL.
Type type_beside(const Input& input, const Group& group, const Column& column, const Type& other) {
  return duck::by_its_values(column, other, [&](const Sql& condition) {
    return input.duck.integer(sql("SELECT 1 FROM read_parquet({}, hive_partitioning = false) WHERE {} LIMIT 1",
                                  path_list(group.paths), condition)) > 0;
  });
}

/// A type that holds a column's values in every file, and that is `start` where that does.
std::optional<Type> holding_all(const Input& input, const std::vector<Group>& groups, const std::string& name,
                                Type start) {
  for (const auto& group : groups) {
    const Column* column = find_column(group.columns, name);
    if (column == nullptr) continue;
    auto common = common_type(start, column->type);
    if (!common) common = common_type(start, type_beside(input, group, *column, start));
    if (!common) return std::nullopt;
    start = std::move(*common);
  }
  return start;
}

Type shared_type(const Input& input, const std::vector<Group>& groups, const std::string& name) {
  std::vector<std::pair<Type, std::size_t>> found;
  for (const auto& group : groups) {
    if (const Column* column = find_column(group.columns, name)) found.emplace_back(column->type, group.files.front());
  }
  const auto refuses = [&](const Type& type) {
    return std::ranges::find_if(found, [&](const auto& f) { return weakest_mode(f.first, type) != CastMode::Strict; });
  };
  const Column* declared = find_column(input.request.declared, name);
  const Column* stored = declared == nullptr ? find_column(input.request.stored, name) : nullptr;
  if (stored != nullptr && !common_type(stored->type, found.front().first)) {
    if (const auto type = holding_all(input, groups, name, stored->type)) return *type;
  }
  for (const auto& [type, file] : found) {
    const auto holds = [&wider = type](const auto& f) { return common_type(wider, f.first) == wider; };
    if (refuses(type) == found.end() && std::ranges::all_of(found, holds)) return type;
  }
  if (declared != nullptr &&
      std::ranges::all_of(found, [&](const auto& f) { return weakest_mode(f.first, declared->type).has_value(); })) {
    return declared->type;
  }
  for (const auto& [type, file] : found) {
    if (const auto common = holding_all(input, groups, name, type)) return *common;
  }
  const auto& other = *std::ranges::find_if(found, [&](const auto& f) { return f.first != found.front().first; });
  throw Failure(kTypesDiffer,
                fmt::format("`{}` is {} in {}, but {} in {}", name, to_string(found.front().first),
                            input.name_of(input.files[found.front().second]), to_string(other.first),
                            input.name_of(input.files[other.second])),
                {}, "declare a type that holds both under `columns:`, or read the files as two sources");
}

Sql select_list(const Columns& from, const Columns& to) {
  return duck::join_each(to, [&](const Column& column) {
    const Column* own = find_column(from, column.name);
    if (own == nullptr) return sql("CAST(NULL AS {}) AS {}", column.type, Identifier{column.name});
    return sql("{} AS {}", duck::convert({*own, column, CastMode::Assign, false, false}), Identifier{column.name});
  });
}

}  // namespace

Contents read_parquet(Input& input) {
  const auto groups = group_by_schema(input);
  const Columns& declared = input.request.declared;
  Contents contents;
  contents.names.resize(input.files.size());
  for (const auto& group : groups) {
    for (const auto& column : group.columns) {
      const bool wanted = declared.empty() || find_column(declared, column.name) != nullptr;
      if (!wanted || find_column(contents.columns, column.name) != nullptr) continue;
      contents.columns.push_back({column.name, shared_type(input, groups, column.name)});
    }
  }
  for (const auto& group : groups) {
    Part& part = contents.parts.emplace_back(
        Part{sql("read_parquet"), sql("hive_partitioning = false"), select_list(group.columns, contents.columns)});
    part.files = group.files;
    part.paths = group.paths;
    for (const std::size_t file : group.files) contents.names[file] = column_names(group.columns);
  }
  return contents;
}

}  // namespace hw::connect::files
