#include "cli/backups.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/diagnostic.hpp"
#include "base/text.hpp"
#include "report/output.hpp"

namespace hw::cli {

std::filesystem::path backup_folder(const Invocation& invocation) {
  const std::string given = invocation.value("DIR").value_or("");
  if (given.empty() || given.find("://") != std::string::npos) {
    throw UsageError(fmt::format("`{}` is not a folder on this machine", given),
                     "name a local folder, and copy it to or from other storage with that storage's own tool");
  }
  return std::filesystem::absolute(given).lexically_normal();
}

void print_copied(const Invocation& invocation, const lake::CopiedLake& copied, std::string_view done,
                  const std::filesystem::path& folder) {
  if (!invocation.has("--json")) {
    return report::print(fmt::format("{} {}: snapshot {}, in {} of {}\n", done, folder.string(), copied.snapshot,
                                     count_of(copied.files, "file"), count_of(copied.bytes, "byte")));
  }
  auto json = report::document();
  json.update(
      {{"folder", folder.string()}, {"snapshot", copied.snapshot}, {"files", copied.files}, {"bytes", copied.bytes}});
  report::print_json(json);
}

}  // namespace hw::cli
