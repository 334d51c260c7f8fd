#include "project/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace hw::project {
namespace {

const Code kUnreadable{"HW0030", "a file or folder of the project cannot be used",
                       "It cannot be opened, is a link that leads nowhere or back to its own folder, or has a name "
                       "that is not UTF-8. Hidden files and files with other extensions are ignored."};

bool is_ignored(std::string_view name) {
  return name.starts_with('.') || name.starts_with('#') || name.starts_with("~$") || name == "__pycache__" ||
         name == "__MACOSX";
}

class Walker {
 public:
  Walker(const fs::path& root, const std::vector<std::string>& extensions, Diagnostics& diagnostics)
      : root_(root), extensions_(extensions), diagnostics_(diagnostics) {}

  void walk(const std::string& folder) {
    std::error_code problem;
    const fs::path real = fs::canonical(root_ / folder, problem);
    if (!problem && std::ranges::count(open_, real) > 0) {
      report(folder, "is a link to a folder that holds it", "remove the link");
      return;
    }
    open_.push_back(real);
    fs::directory_iterator entry(root_ / folder, problem);
    for (; !problem && entry != fs::directory_iterator(); entry.increment(problem)) visit(folder, *entry);
    if (problem) report(folder, "cannot be read: " + problem.message(), "make it a folder that you can read");
    open_.pop_back();
  }

  std::vector<std::string> found;

 private:
  void visit(const std::string& folder, const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    if (is_ignored(name)) return;
    std::string path = folder + "/" + name;
    std::error_code ignored;
    if (entry.is_directory(ignored)) {
      walk(path);
    } else if (!is_listed(name, extensions_)) {
      return;
    } else if (!entry.is_regular_file(ignored)) {
      report(path, entry.is_symlink(ignored) ? "is a link that leads to no file" : "is not a plain file", "remove it");
    } else if (!to_utf8(path, "UTF-8")) {
      report(path, "has a name that is not UTF-8", "rename it");
    } else {
      found.push_back(std::move(path));
    }
  }

  void report(const std::string& path, std::string_view why, std::string help) {
    const std::string shown = to_utf8(path, "UTF-8").value_or(to_utf8(path, "ISO-8859-1").value_or(""));
    diagnostics_.push_back(
        error(kUnreadable, fmt::format("{} {}", shown, why), {make_source(shown, "")}, std::move(help)));
  }

  const fs::path& root_;
  const std::vector<std::string>& extensions_;
  Diagnostics& diagnostics_;
  std::vector<fs::path> open_;
};

}  // namespace

std::vector<std::string> find_files(const fs::path& root, const std::string& folder,
                                    const std::vector<std::string>& extensions, Diagnostics& diagnostics) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(root / folder, ignored))) return {};
  Walker walker(root, extensions, diagnostics);
  walker.walk(folder);
  std::ranges::sort(walker.found);
  return std::move(walker.found);
}

bool is_listed(std::string_view path, const std::vector<std::string>& extensions) {
  return std::ranges::none_of(split(path, '/'), is_ignored) &&
         std::ranges::any_of(extensions, [&](const auto& wanted) { return has_extension(path, wanted); });
}

bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() > extension.size() && iequals(path.substr(path.size() - extension.size()), extension);
}

std::string file_stem(std::string_view path) {
  const auto name = path.substr(path.rfind('/') + 1);
  return std::string(name.substr(0, name.rfind('.')));
}

RelationName name_from_path(std::string_view path) {
  const auto inside = path.substr(path.find('/') + 1);
  const auto folder_end = inside.find('/');
  return {std::string(folder_end == std::string_view::npos ? "main" : inside.substr(0, folder_end)), file_stem(path)};
}

}  // namespace hw::project
