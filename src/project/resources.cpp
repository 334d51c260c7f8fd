#include "project/resources.hpp"

#include <fmt/core.h>

#include <charconv>
#include <map>

#include "base/text.hpp"
#include "project/config_reader.hpp"

namespace hw::project {
namespace {

constexpr double kLeastMemory = 64e6;
constexpr double kMostMemory = 1e15;
constexpr std::int64_t kMostThreads = 1024;

std::uint64_t memory_of(const ConfigValue& value) {
  static const std::map<std::string, double> kUnits = {{"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12},
                                                       {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::string text = text_of(value, "`memory`").value;
  double number = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const auto unit = kUnits.find(lower(trim(rest)));
  const double bytes = unit == kUnits.end() ? 0 : number * unit->second;
  if (bytes >= kLeastMemory && bytes <= kMostMemory) return static_cast<std::uint64_t>(bytes);
  throw Failure(kBadValue, fmt::format("`memory` must be a size from 64MB to 1000TB, not `{}`", text), value.span,
                "write a number and a unit, such as 512MB, 1.5GB or 8GiB");
}

std::size_t threads_of(const ConfigValue& value) {
  const auto count = parse_integer(text_of(value, "`threads`").value);
  if (count && *count >= 1 && *count <= kMostThreads) return static_cast<std::size_t>(*count);
  throw Failure(kBadValue, fmt::format("`threads` must be a number from 1 to {}, not `{}`", kMostThreads, value.text),
                value.span, "remove it to use every core");
}

}  // namespace

void read_resources(const ConfigValue& map, Resources& resources, Diagnostics& diagnostics) {
  check_keys(map, "`resources`", {"memory", "threads", "temp"}, diagnostics);
  if (const auto* memory = map.find("memory"))
    attempt(diagnostics, [&] { resources.memory_bytes = memory_of(*memory); });
  if (const auto* threads = map.find("threads"))
    attempt(diagnostics, [&] { resources.threads = threads_of(*threads); });
  const auto* temp = map.find("temp");
  if (temp != nullptr && attempt(diagnostics, [&] { text_of(*temp, "`temp`"); })) resources.temp = *temp;
}

}  // namespace hw::project
