#include "lake/row_checks.hpp"

#include <fmt/core.h>

#include "base/redact.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"

namespace hw::lake {
namespace {

using duck::Sql;
using duck::sql;

const Code kRepeatedKeys{"HW0410", "the new rows repeat a key",
                         "A table with a `key=` has one row for each, and DuckLake would pick among repeats without a "
                         "word. Remove them in the query, or let a merge's `latest_by=` pick. Nothing was written."};

constexpr int kSampleRows = 5;
constexpr std::size_t kLongestValue = 60;

std::string cell(const std::optional<std::string>& value) {
  if (!value) return "NULL";
  const std::string text = redact(*value);
  return text.size() > kLongestValue ? text.substr(0, character_start(text, kLongestValue)) + "…" : text;
}

}  // namespace

Offenders find_offenders(duck::Connection& connection, const Sql& query) {
  Offenders found{connection.integer(sql("SELECT count(*) FROM ({}\n)", query))};
  if (found.count == 0) return found;
  const auto sample = connection.query(sql("{} LIMIT {}", duck::as_text(query), kSampleRows));
  std::vector<std::vector<std::string>> rows;
  for (const auto& row : sample.rows) {
    rows.emplace_back();
    for (const auto& value : row.values) rows.back().push_back(cell(value));
  }
  found.sample = text_table(sample.names, rows);
  return found;
}

void refuse_rows(duck::Connection& connection, const Sql& query, Diagnostic problem, std::string_view noun) {
  const Offenders offenders = find_offenders(connection, query);
  if (offenders.count == 0) return;
  problem.message.replace(problem.message.rfind("{}"), 2, count_of(offenders.count, noun));
  problem.notes.push_back(offenders.sample);
  throw Failure(std::move(problem));
}

void refuse_repeated_keys(duck::Connection& connection, const Sql& rows, const std::vector<std::string>& key,
                          std::string help) {
  refuse_rows(connection,
              sql("SELECT {0}, count(*) AS \"(rows)\" FROM {1} GROUP BY {0} HAVING count(*) > 1 ORDER BY {0}",
                  duck::identifiers(key), rows),
              error(kRepeatedKeys, fmt::format("the new rows have duplicates of the key {}: {{}}", quoted_list(key)),
                    {}, std::move(help)),
              "repeated value");
}

Sql same_values(const std::vector<std::string>& columns, duck::Pattern a, duck::Pattern b) {
  if (columns.empty()) return sql("true");
  const auto same = [&](const std::string& name) {
    return sql("{0}.{2} IS NOT DISTINCT FROM {1}.{2}", sql(a), sql(b), duck::Identifier{name});
  };
  return sql("({})", duck::join_each(columns, same, " AND "));
}

std::vector<std::string> without(std::vector<std::string> names, const std::vector<std::string>& left_out) {
  std::erase_if(names, [&](const std::string& name) { return contains_name(left_out, name); });
  return names;
}

}  // namespace hw::lake
