#include "engines/flink/steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace hw::engines::flink {

std::string Steps::add(const std::string& query) {
  std::string name = fmt::format("step{}", ctes_.size() + 1);
  ctes_.push_back(fmt::format("{} AS ({})", name, query));
  return name;
}

Row Steps::compute(Stream& stream, const std::vector<std::string>& values) {
  Row names;
  std::map<std::string, std::string> known;
  std::string added;
  for (const auto& value : values) {
    if (value.starts_with('c') && std::all_of(value.begin() + 1, value.end(), is_digit)) known[value] = value;
    if (!known.contains(value)) added += fmt::format(",\n  {} AS {}", value, known[value] = new_column());
    names.push_back(known[value]);
  }
  if (!added.empty()) stream.name = add(fmt::format("SELECT *{}\n  FROM {}", added, stream.name));
  return names;
}

void Steps::filter(Stream& stream, const std::string& condition) {
  stream.name = add(fmt::format("SELECT * FROM {} WHERE {}", stream.name, condition));
}

std::string Steps::with_clause() const { return "WITH " + join(ctes_, ",\n"); }

}  // namespace hw::engines::flink
