#include "connect/files/reader.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "connect/csv/load.hpp"

namespace hw::connect::files {

csv::TextFile Input::local(const Entry& entry) {
  auto copy = copies_.find(entry.path);
  if (copy == copies_.end()) copy = copies_.emplace(entry.path, storage.fetch(duck, entry, *scratch)).first;
  return {name_of(entry), copy->second};
}

csv::TextFile Input::start_of(const Entry& entry) {
  // More than is looked at, even where packing has made the text longer.
  constexpr std::uint64_t kEnough = 2 * csv::kStartBytes;
  const bool is_cheap = entry.size <= kEnough || copies_.contains(entry.path);
  return csv::start_of(
      is_cheap ? local(entry) : csv::TextFile{name_of(entry), storage.fetch(duck, entry, *scratch, kEnough)}, *scratch);
}

std::string Input::location(const Entry& entry) {
  return storage.is_apart() || copies_.contains(entry.path) ? local(entry).path.string() : storage.locate(entry.path);
}

std::string Input::name_of(const Entry& entry) const {
  std::string name = storage.locate(entry.path);
  const std::string project = (request.project_root / "").string();
  return name.starts_with(project) ? name.substr(project.size()) : name;
}

void Input::report(const Diagnostics& diagnostics) const {
  // A glob of a thousand files from one exporter would otherwise say the same a thousand times.
  std::map<const Code*, int> counts;
  for (const auto& diagnostic : diagnostics) {
    if (++counts[diagnostic.code] <= (diagnostic.severity == Severity::Note ? 1 : 20)) request.report(diagnostic);
  }
}

void Contents::add(Part how, std::size_t file, std::string path) {
  auto part = std::ranges::find_if(parts, [&](const Part& known) {
    return known.arguments.text() == how.arguments.text() && known.values.text() == how.values.text();
  });
  if (part == parts.end()) part = parts.insert(part, std::move(how));
  part->files.push_back(file);
  part->paths.push_back(std::move(path));
}

Columns Contents::present(const Columns& declared) const {
  const bool is_unknown = std::ranges::all_of(names, [](const auto& of_file) { return of_file.empty(); });
  Columns found = declared;
  std::erase_if(found, [&](const Column& column) {
    return !is_unknown &&
           std::ranges::none_of(names, [&](const auto& of_file) { return contains_name(of_file, column.name); });
  });
  return found;
}

duck::Sql path_list(const std::vector<std::string>& paths) {
  return duck::sql("[{}]", duck::join_each(paths, [](const std::string& path) {
                     return to_sql(duck::Literal{csv::literal_pattern(path)});
                   }));
}

}  // namespace hw::connect::files
