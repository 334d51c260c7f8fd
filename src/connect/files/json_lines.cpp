#include "connect/files/json_lines.hpp"

#include <simdjson.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "connect/csv/cells.hpp"
#include "connect/csv/values.hpp"

namespace hw::connect::files {
namespace {

namespace json = simdjson::ondemand;

constexpr std::size_t kShare = 1U << 20U;
constexpr std::size_t kLongestLine = 1U << 20U;

bool is_standard_number(std::string_view text, const csv::Reading& reading) {
  const Type& type = reading.column.type;
  if (!is_numeric(type.id) || type.id == TypeId::Float || !csv::is_standard(text, reading, ',')) return false;
  // On its way to a DECIMAL, DuckDB makes it a DOUBLE and multiplies that by a power of ten.
  if (type.id == TypeId::Decimal) return std::min(text.find('.'), text.size()) + type.scale <= kDigitsOfDouble;
  if (type.id != TypeId::Double) return true;
  if (text.size() <= kDigitsOfDouble && text.find_first_of("eE") == std::string_view::npos) return true;
  const auto number = csv::parse_number(text, '.', std::nullopt);
  return number && number->fits_double();
}

/// `token` is a value as it is written, up to the next comma or brace.
bool is_standard(std::string_view token, const csv::Reading& reading) {
  while (!token.empty() && token.back() <= ' ') token.remove_suffix(1);
  if (token.empty()) return false;
  const TypeId id = reading.column.type.id;
  switch (token.front()) {
    case 'n':
      return token == "null";
    case 't':
    case 'f':
      return id == TypeId::Boolean && (token == "true" || token == "false");
    case '"':
      return id == TypeId::Varchar || ((id == TypeId::Date || is_timestamp(id)) && token.size() > 2 &&
                                       csv::is_standard(token.substr(1, token.size() - 2), reading, ','));
    default:
      return is_standard_number(token, reading);
  }
}

/// The lines that start in one share of the file, as a JSON array. False where one is too long, or is no object.
bool read_as_array(const csv::TextFile& file, std::size_t share, std::string& array) {
  auto stream = csv::open_to_read(file);
  const auto end = static_cast<std::streamoff>((share + 1) * kShare);
  if (share > 0) stream.seekg(static_cast<std::streamoff>(share * kShare - 1)).ignore(kShare + 1, '\n');
  array.assign("[");
  if (const std::streamoff start = stream.tellg(); start >= 0 && start < end) {
    array.resize(1 + end - start);
    array.resize(1 + stream.read(&array[1], end - start).gcount());
    for (char c = array.back(); c != '\n' && stream.get(c); array += c) {
      if (array.size() > kShare + kLongestLine) return false;
    }
  }
  if (stream.bad()) return false;
  while (array.back() == '\n' || array.back() == '\r') array.pop_back();
  for (auto at = array.find('\n'); at != std::string::npos; at = array.find('\n', at)) {
    // In JSON, these braces can meet only between two rows.
    if (array[at - (array[at - 1] == '\r' ? 2 : 1)] != '}' || array[at + 1] != '{') return false;
    array[at] = ',';
  }
  array += ']';
  array.reserve(array.size() + simdjson::SIMDJSON_PADDING);
  return true;
}

class Survey {
 public:
  explicit Survey(const Columns& columns) : is_standard_(columns.size()) {
    for (const auto& column : columns) {
      is_standard_[readings_.size()] = csv::is_parsed_here(column.type) || column.type.id == TypeId::Varchar;
      readings_.push_back({column, '.'});
    }
  }

  [[nodiscard]] bool is_open() const {
    return std::ranges::any_of(is_standard_, [](bool is) { return is; });
  }
  [[nodiscard]] std::vector<bool> result() const { return {is_standard_.begin(), is_standard_.end()}; }
  void give_up() {
    std::ranges::for_each(is_standard_, [](auto& is) { is = false; });
  }

  void look_at(json::parser& parser, std::string& array) {
    try {
      json::document rows = parser.iterate(array);
      for (json::object row : rows.get_array()) look_at(row);
    } catch (const simdjson::simdjson_error&) {
      give_up();
    }
  }

 private:
  void look_at(json::object& row) {
    std::size_t expected = 0;
    for (json::field field : row) {
      const std::size_t i = position_of(field.unescaped_key(), expected);
      if (i == readings_.size()) continue;
      expected = i + 1;
      if (is_standard_[i] && !is_standard(field.value().raw_json_token(), readings_[i])) is_standard_[i] = false;
    }
  }

  /// Keys mostly come in the columns' order.
  [[nodiscard]] std::size_t position_of(std::string_view key, std::size_t expected) const {
    const auto has_key = [&](const csv::Reading& reading) { return reading.column.name == key; };
    if (expected < readings_.size() && has_key(readings_[expected])) return expected;
    return std::ranges::find_if(readings_, has_key) - readings_.begin();
  }

  csv::Readings readings_;
  std::vector<std::atomic<bool>> is_standard_;
};

}  // namespace

std::vector<bool> standard_columns(const csv::TextFile& file, const Columns& columns) {
  Survey survey(columns);
  std::vector<json::parser> parsers(core_count());
  std::vector<std::string> arrays(core_count());
  parallel_for((fs::file_size(file.path) + kShare - 1) / kShare, [&](std::size_t share, std::size_t worker) {
    throw_if_interrupted();
    if (!survey.is_open()) return;
    read_as_array(file, share, arrays[worker]) ? survey.look_at(parsers[worker], arrays[worker]) : survey.give_up();
  });
  return survey.result();
}

}  // namespace hw::connect::files
