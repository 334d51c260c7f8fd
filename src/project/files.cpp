#include "project/files.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "project/config_value.hpp"
#include "project/discovery.hpp"
#include "project/language.hpp"
#include "project/recorded_schemas.hpp"

namespace hw::project {
namespace {

/// `encoding:` at the top of headwater.yml, or empty. That file may be in it too, so its bytes are taken for letters
/// here.
std::string project_encoding(const fs::path& root) {
  const std::string path = "headwater.yml";
  if (std::error_code ignored; !fs::exists(root / path, ignored)) return "";
  const SourcePtr file = decode_source(path, read_source_bytes(root, path), "ISO-8859-1");
  Diagnostics reported_by_the_load;
  const ConfigValue settings = parse_yaml(file, reported_by_the_load);
  const ConfigValue* name = settings.find("encoding");
  if (name == nullptr) return "";
  check_encoding(name->text, name->span);
  return name->text;
}

}  // namespace

DiskFiles::DiskFiles(const fs::path& root) : root_((fs::absolute(root) / "").lexically_normal().parent_path()) {}

std::vector<std::string> DiskFiles::find(const std::string& folder, const std::vector<std::string>& extensions,
                                         Diagnostics& diagnostics) const {
  return find_files(root_, folder, extensions, diagnostics);
}

bool DiskFiles::has(const std::string& path) const {
  std::error_code ignored;
  return fs::exists(root_ / path, ignored);
}

const Code kScriptBytes{"HW1904", "a script is saved in a way that its language does not read",
                        "A script's own program reads its file as it is. That must be UTF-8, and for Bash it must have "
                        "no byte-order mark, and LF alone at the end of each line."};

namespace {

void refuse_unrunnable_bytes(const std::string& path, std::string_view bytes) {
  const bool is_bash = has_extension(path, ".sh");
  const bool is_wide = encoding_of(bytes, "") != "UTF-8";
  const bool has_only_returns =
      bytes.find('\r') != std::string_view::npos && bytes.find('\n') == std::string_view::npos;
  if ((is_wide && language_of(path) != nullptr) ||
      (is_bash && (bytes.starts_with(kByteOrderMark) || has_only_returns))) {
    throw Failure(kScriptBytes, path + " is not saved as plain UTF-8", {make_source(path, "")},
                  "save it as UTF-8 with no byte-order mark, and with LF line ends");
  }
}

}  // namespace

SourcePtr DiskFiles::read(const std::string& path) const {
  // Headwater writes schemas.yml, and a script's language has its own rule.
  const bool is_users = path != kRecordedSchemasFile &&
                        (has_extension(path, ".sql") || has_extension(path, ".yml") || has_extension(path, ".yaml"));
  std::string bytes = read_source_bytes(root_, path);
  refuse_unrunnable_bytes(path, bytes);
  const std::string encoding =
      is_users && std::ranges::any_of(bytes, [](char c) { return static_cast<signed char>(c) < 0; })
          ? project_encoding(root_)
          : "";
  return decode_source(path, std::move(bytes), is_users ? std::optional(encoding) : std::nullopt);
}

std::vector<std::string> BufferedFiles::find(const std::string& folder, const std::vector<std::string>& extensions,
                                             Diagnostics& diagnostics) const {
  auto paths = saved_->find(folder, extensions, diagnostics);
  for (const auto& buffer : buffers_) {
    const std::string& path = buffer.first;
    const auto at = std::ranges::lower_bound(paths, path);
    if (path.starts_with(folder + "/") && is_listed(path, extensions) && (at == paths.end() || *at != path)) {
      paths.insert(at, path);
    }
  }
  return paths;
}

bool BufferedFiles::has(const std::string& path) const { return buffers_.contains(path) || saved_->has(path); }

SourcePtr BufferedFiles::read(const std::string& path) const {
  const auto buffer = buffers_.find(path);
  return buffer != buffers_.end() ? buffer->second : saved_->read(path);
}

}  // namespace hw::project
