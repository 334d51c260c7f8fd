#include "connect/files/format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/diagnostic.hpp"
#include "base/text.hpp"

namespace hw::connect::files {
namespace {

const Code kFormat{"HW0517", "unknown file format",
                   "The `files` connector reads and writes Parquet, CSV, JSON and Excel workbooks (.xlsx). It goes by "
                   "a file's extension, unless `format` is given."};

constexpr std::string_view kPacked = ".gz";

}  // namespace

const std::vector<std::string>& format_names() {
  static const std::vector<std::string> kNames = {"parquet", "csv", "json", "xlsx"};
  return kNames;
}

const std::string& to_string(Format format) { return format_names().at(static_cast<std::size_t>(format)); }

Format format_named(const std::string& name) {
  const auto& names = format_names();
  const auto found = std::ranges::find(names, lower(name));
  if (found != names.end()) return static_cast<Format>(found - names.begin());
  throw Failure(kFormat, fmt::format("there is no format `{}`", name), {}, "the formats are " + quoted_list(names));
}

std::string extension_of(std::string_view path) {
  const std::string name = lower(path.substr(path.rfind('/') + 1));
  const std::size_t stem = name.size() - (name.ends_with(kPacked) ? kPacked.size() : 0);
  const std::size_t dot = std::string_view(name).substr(0, stem).rfind('.');
  return name.substr(std::min(dot, stem));
}

std::optional<Format> format_of(std::string_view path) {
  std::string extension = extension_of(path);
  if (extension == ".parquet") return Format::Parquet;
  if (extension == ".xlsx" || extension == ".xlsm") return Format::Excel;
  if (extension.ends_with(kPacked)) extension.resize(extension.size() - kPacked.size());
  if (extension == ".csv" || extension == ".tsv") return Format::Csv;
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") return Format::Json;
  return std::nullopt;
}

}  // namespace hw::connect::files
