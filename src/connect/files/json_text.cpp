#include "connect/files/json_text.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "base/text.hpp"

namespace hw::connect::files {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

constexpr std::string_view kJsonString = R"("(?:[^"\\]|\\.)*")";

/// Makes `replacement` of each `token` in the rows that meet `concerns`. A key's token ends with its colon.
csv::TextFile rewritten(Input& input, const csv::TextFile& file, const Sql& concerns, const Sql& replacement) {
  const std::string tokens = std::string(kJsonString) + R"((?:\s*:)?|[\w.+-]+|[^"\w.+-]+)";
  const Sql text =
      sql("CASE WHEN {} THEN array_to_string(list_transform(regexp_extract_all(json, {}), lambda token: {}), '') "
          "ELSE CAST(json AS VARCHAR) END",
          concerns, Literal{tokens}, replacement);
  if (input.duck.integer(sql("SELECT 1 FROM {} WHERE {} <> CAST(json AS VARCHAR) LIMIT 1", objects_of(file), text)) ==
      0)
    return file;
  const auto copy = input.scratch->new_file();
  input.duck.execute(sql(R"(COPY (SELECT regexp_replace({}, '[\r\n]', ' ', 'g') FROM {}) TO {} )"
                         "(FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER {})",
                         text, objects_of(file), Literal{copy.native()}, Literal{"\1"}));
  return {file.name, copy};
}

/// Spares nearly every file a pass through DuckDB.
bool may_have_long_number(const csv::TextFile& file) {
  auto stream = csv::open_to_read(file);
  const auto in_number = [](char c) { return c >= '.' && c <= '9'; };
  for (std::string block; csv::read_block(stream, block);
       block.erase(0, block.size() - std::min<std::size_t>(block.size(), 64))) {
    // Such a number covers three of these places in a row, so little else need be looked at.
    for (std::size_t at = 0; at + 8 < block.size(); at += 8) {
      if (!std::ranges::all_of(std::array{block[at], block[at + 4], block[at + 8]}, in_number)) continue;
      const auto middle = block.begin() + static_cast<std::ptrdiff_t>(at);
      const auto start = std::find_if_not(std::reverse_iterator(middle), block.rend(), in_number).base();
      const auto stop = std::find_if_not(middle, block.end(), in_number);
      const bool has_exponent = stop != block.end() && (*stop == 'e' || *stop == 'E');
      if (stop - start > kDigitsOfDouble && (has_exponent || std::find(start, stop, '.') != stop)) return true;
    }
  }
  return false;
}

}  // namespace

Sql objects_of(const csv::TextFile& file) {
  return sql("read_json_objects({}, hive_partitioning = false, compression = 'uncompressed', format = 'auto')",
             path_list({file.path}));
}

csv::TextFile with_nulls(Input& input, const csv::TextFile& file, const std::vector<std::string>& null_values) {
  if (null_values.empty()) return file;
  const Sql has_one = duck::join_each(
      null_values, [](const std::string& value) { return sql("contains(json, {})", Literal{value}); }, " OR ");
  return rewritten(input, file, sql(R"({} OR contains(json, '\'))", has_one),
                   sql(R"(CASE WHEN (CASE WHEN token LIKE '"%"' THEN trim(token ->> '$') )"
                       R"(WHEN regexp_matches(token, '^-?\w') THEN token END) IN ({}) THEN 'null' ELSE token END)",
                       duck::literals(null_values)));
}

csv::TextFile with_all_digits(Input& input, const csv::TextFile& file) {
  if (!may_have_long_number(file)) return file;
  const std::string digits = R"([\d.]{)" + std::to_string(kDigitsOfDouble + 1) + "}";
  // DuckDB keeps the digits of a whole number, however long.
  return rewritten(input, file, sql("regexp_matches(json, {})", Literal{digits}),
                   sql(R"(CASE WHEN regexp_matches(token, {}) AND regexp_matches(token, '[.eE]') )"
                       R"(THEN '"' || token || '"' ELSE token END)",
                       Literal{"^-?" + digits}));
}

bool is_deeper_than(Input& input, const csv::TextFile& file, int levels) {
  const Sql brackets =
      sql("SELECT CAST(regexp_replace(json, {}, '', 'g') AS VARCHAR) FROM {} WHERE strlen(json) > {} AND "
          "strlen(json) - strlen(replace(replace(json, '[', ''), '{', '')) > {}",
          Literal{std::string(kJsonString) + R"(|[^"\[\]{}]+)"}, objects_of(file), 2 * levels, levels);
  int deepest = 0;
  input.duck.stream(brackets, [&](const duck::Row& row) {
    for (int depth = 0; const char c : row.text(0)) deepest = std::max(deepest, depth += c == '[' || c == '{' ? 1 : -1);
  });
  return deepest > levels;
}

}  // namespace hw::connect::files
