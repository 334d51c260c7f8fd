#include "run/unit_tests/differences.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <map>

#include "base/text.hpp"
#include "base/text_table.hpp"

namespace hw::run {
namespace {

constexpr std::size_t kMostLines = 20;

using Cells = std::vector<std::optional<std::string>>;

struct Compared {
  const duck::Row* row = nullptr;
  Cells key;
};

std::list<Compared> keyed(const Columns& columns, const std::vector<duck::Row>& rows) {
  std::list<Compared> result;
  for (const auto& row : rows) {
    Cells key = row.values;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!key[i] || columns[i].type.id != TypeId::Double) continue;
      // Adding zero turns -0.0 into 0.0. A NaN's sign means nothing.
      key[i] = *key[i] == "-nan" ? "nan" : fmt::format("{:.15g}", std::strtod(key[i]->c_str(), nullptr) + 0.0);
    }
    result.push_back({&row, std::move(key)});
  }
  return result;
}

void remove_common(std::list<Compared>& expected, std::list<Compared>& actual) {
  std::multimap<Cells, std::list<Compared>::iterator> waiting;
  for (auto row = expected.begin(); row != expected.end(); ++row) waiting.emplace(row->key, row);
  actual.remove_if([&](const Compared& row) {
    const auto match = waiting.find(row.key);
    if (match == waiting.end()) return false;
    expected.erase(match->second);
    waiting.erase(match);
    return true;
  });
}

std::size_t agreement(const Compared& a, const Compared& b) {
  std::size_t equal = 0;
  for (std::size_t i = 0; i < a.key.size(); ++i) equal += a.key[i] == b.key[i] ? 1 : 0;
  return equal;
}

/// Text is quoted, so that NULL, 'NULL', '' and a trailing space can be told apart.
std::vector<std::string> line(std::string label, const Columns& columns, const Compared& row, const Compared* beside) {
  std::vector<std::string> cells = {std::move(label)};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& value = row.row->values[i];
    std::string cell = value && columns[i].type.id == TypeId::Varchar ? quote(*value, '\'') : value.value_or("NULL");
    cells.push_back(beside != nullptr && beside->key[i] != row.key[i] ? cell + " *" : cell);
  }
  return cells;
}

}  // namespace

RowDifferences compare_rows(const Columns& columns, const std::vector<duck::Row>& expected,
                            const std::vector<duck::Row>& actual) {
  auto missing = keyed(columns, expected);
  auto unexpected = keyed(columns, actual);
  remove_common(missing, unexpected);
  RowDifferences result{missing.size(), unexpected.size()};
  std::vector<std::vector<std::string>> lines;
  for (; !missing.empty() && lines.size() < kMostLines; missing.pop_front()) {
    const Compared& wanted = missing.front();
    const auto nearest =
        std::ranges::max_element(unexpected, {}, [&](const Compared& row) { return agreement(wanted, row); });
    const bool paired =
        nearest != unexpected.end() && (agreement(wanted, *nearest) > 0 || missing.size() == unexpected.size());
    lines.push_back(line(paired ? "expected" : "missing", columns, wanted, nullptr));
    if (!paired) continue;
    lines.push_back(line("returned", columns, *nearest, &wanted));
    unexpected.erase(nearest);
  }
  for (; !unexpected.empty() && lines.size() < kMostLines; unexpected.pop_front()) {
    lines.push_back(line("extra", columns, unexpected.front(), nullptr));
  }
  if (lines.empty()) return result;
  auto header = column_names(columns);
  header.insert(header.begin(), "");
  result.table = text_table(header, lines);
  if (const auto more = std::ssize(missing) + std::ssize(unexpected); more > 0) {
    result.table += "and " + count_of(more, "more row") + "\n";
  }
  return result;
}

}  // namespace hw::run
