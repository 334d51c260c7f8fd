#include "report/rows.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "duck/error.hpp"
#include "report/output.hpp"
#include "types/storage.hpp"

namespace hw::report {
namespace {

using duck::Sql;
using duck::sql;

constexpr std::size_t kBufferBytes = 1U << 16U;
constexpr std::size_t kMostTableRows = 10000;

class Buffer {
 public:
  void add(std::string_view text) {
    text_ += text;
    if (text_.size() >= kBufferBytes) flush();
  }
  void flush() {
    print_document(text_);
    text_.clear();
  }

 private:
  std::string text_;
};

/// NULL is nothing, and the empty string is `""`.
std::string csv_field(const std::optional<std::string>& value) {
  if (!value) return "";
  return value->empty() || value->find_first_of(",\"\r\n") != std::string::npos ? quote(*value, '"') : *value;
}

void print_csv(duck::Connection& connection, const Sql& query, const Columns& columns) {
  Buffer out;
  const auto print_line = [&](const duck::Row& row) {
    for (std::size_t i = 0; i < row.values.size(); ++i) out.add((i == 0 ? "" : ",") + csv_field(row.values[i]));
    out.add("\n");
  };
  const auto names = column_names(columns);
  print_line({{names.begin(), names.end()}});
  connection.stream(duck::as_text(query), print_line);
  out.flush();
}

/// DuckDB writes NaN and Infinity bare, which JSON does not allow.
std::string with_finite_numbers(const std::string& json) {
  if (json.find("NaN") == std::string::npos && json.find("Infinity") == std::string::npos) return json;
  std::string result;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const auto rest = std::string_view(json).substr(i);
    std::size_t length = in_string && json[i] == '\\' ? 2 : 1;
    if (json[i] == '"') in_string = !in_string;
    const bool is_bare =
        !in_string && (rest.starts_with("NaN") || rest.starts_with("Infinity") || rest.starts_with("-Infinity"));
    if (is_bare) length = rest.find_first_of(",]}");
    result += is_bare ? quote(rest.substr(0, length), '"') : std::string(rest.substr(0, length));
    i += length - 1;
  }
  return result;
}

void print_json_rows(duck::Connection& connection, const Sql& query, const Columns& columns) {
  Json described = Json::array();
  for (const auto& column : columns) described.push_back({{"name", column.name}, {"type", to_string(column.type)}});
  Buffer out;
  out.add("{\"format\": 1, \"columns\": " + described.dump() + ", \"rows\": [");
  const char* separator = "\n";
  connection.stream(
      sql("SELECT CAST(to_json(\"(row)\") AS VARCHAR) FROM ({}\n) \"(row)\"", query),
      [&](const duck::Row& row) { out.add(std::exchange(separator, ",\n") + with_finite_numbers(row.text(0))); });
  out.add("\n]}\n");
  out.flush();
}

void print_table(duck::Connection& connection, const Sql& query, const Columns& columns) {
  std::vector<std::vector<std::string>> rows;
  connection.stream(sql("{} LIMIT {}", duck::as_text(query), kMostTableRows + 1), [&](const duck::Row& row) {
    rows.emplace_back();
    for (const auto& value : row.values) rows.back().push_back(value.value_or("NULL"));
  });
  const bool is_cut = rows.size() > kMostTableRows;
  if (is_cut) rows.pop_back();
  const std::string count = count_of(std::ssize(rows), "row");
  print_document(text_table(column_names(columns), rows) +
                 (is_cut ? "(the first " + count + "; --format csv gives all)\n" : "(" + count + ")\n"));
}

}  // namespace

void print_rows(duck::Connection& connection, const Sql& query, const std::string& format) {
  const Columns columns = connection.describe(query);
  for (const auto& column : columns) {
    // DuckDB takes minutes and gigabytes to print such a value.
    if (!is_too_deep(column.type)) continue;
    throw duck::QueryFailure({.message = "a column of the result nests more than 100 deep"});
  }
  if (format == "csv") return print_csv(connection, query, columns);
  format == "json" ? print_json_rows(connection, query, columns) : print_table(connection, query, columns);
}

}  // namespace hw::report
