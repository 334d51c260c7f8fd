#include "connect/files/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/csv/load.hpp"
#include "connect/files/settling.hpp"

namespace hw::connect::files {
namespace {

const Code kNoFiles{"HW0522", "no file matches a source's path",
                    "`path` is a file, a folder or a glob under the connection's root. In a glob, `*` stays within one "
                    "folder, `**` crosses folders, and case matters. Hidden files are left out. With "
                    "`load: new_files`, finding none is no error once the columns are declared or stored."};
const Code kSourceOption{"HW0523", "a file source's options do not fit its files",
                         "All files of a source have one format, which their extensions or `format:` give. Settings "
                         "for CSV do not apply to Parquet, nor to JSON but for `encoding` and `null_values`."};
const Code kChanged{
    "HW0524", "a file changed after it was loaded, or came again",
    "`load: new_files` loads each path once. When a loaded file changes, the table keeps the old rows "
    "unless `changed_files:` says otherwise: `fail`, `replace` the file's rows, or `load` them again "
    "beside the old ones, which suits a merge. `run --full-refresh` reloads the files that are there, and "
    "drops the rows of those that are gone."};

/// Up to this size a file's version is its content, so that a fresh checkout or a repeated export loads nothing.
constexpr std::uint64_t kQuickToHash = 8U << 20U;

std::string choice(const Options& options, const char* name, const std::vector<std::string>& choices) {
  std::string value = options.value(name, choices.front());
  if (std::ranges::count(choices, value) > 0) return value;
  throw Failure(kSourceOption, fmt::format("`{}` cannot be `{}`", name, value), {},
                did_you_mean(value, choices, "the choices are " + quoted_list(choices)));
}

/// Whether a part of `path` starts with `mark`.
bool has_part(const std::string& path, const std::string& mark) {
  return path.starts_with(mark) || path.find("/" + mark) != std::string::npos;
}

std::vector<Entry> list_folder(Input& input, const std::string& folder, std::optional<Format> format) {
  const std::string prefix = folder.empty() ? "" : folder + "/";
  auto files = input.storage.list(input.duck, csv::literal_pattern(prefix) + "**");
  std::erase_if(files, [&](const Entry& file) {
    const std::string inside = file.path.substr(prefix.size());
    // Spark and others keep their own files under names such as _SUCCESS.
    const bool is_private = std::ranges::any_of(split(inside, '/'), [](const std::string& part) {
      return part.starts_with('.') || part.starts_with("~$") ||
             (part.starts_with('_') && part.find('=') == std::string::npos);
    });
    return is_private || !format_of(inside) || (format && format_of(inside) != format);
  });
  return files;
}

std::vector<Entry> list_matches(Input& input, const std::string& path, std::optional<Format> format) {
  const Storage& storage = input.storage;
  std::error_code absent;
  if (!storage.is_remote() && fs::is_directory(storage.locate(path), absent)) return list_folder(input, path, format);
  if (!storage.is_remote() && fs::is_regular_file(storage.locate(path), absent)) {
    return storage.list(input.duck, csv::literal_pattern(path));
  }
  const bool is_glob = path.find_first_of("*?[") != std::string::npos;
  auto files = path.empty() ? std::vector<Entry>() : storage.list(input.duck, path);
  if (files.empty() && !is_glob && storage.is_remote()) return list_folder(input, path, format);
  for (const char* mark : {".", "~$"}) {
    if (!has_part(path, mark)) std::erase_if(files, [&](const Entry& file) { return has_part(file.path, mark); });
  }
  return files;
}

Format common_format(const Input& input, const std::vector<Entry>& files) {
  const auto first = format_of(files.front().path);
  for (const auto& file : files) {
    if (first && format_of(file.path) == first) continue;
    throw Failure(kSourceOption,
                  format_of(file.path) ? fmt::format("{} and {} have different formats", input.name_of(files.front()),
                                                     input.name_of(file))
                                       : fmt::format("the name of {} does not tell its format", input.name_of(file)),
                  {}, "narrow `path`, or add `format:` with one of " + quoted_list(format_names()));
  }
  return *first;
}

void check_settings_apply(const Options& options, Format format) {
  const auto refuse_unless = [&](const std::string& name, bool applies) {
    if (applies || !options.contains(name)) return;
    throw Failure(kSourceOption, fmt::format("`{}` does not apply to {} files", name, to_string(format)), {},
                  "remove it");
  };
  refuse_unless("sheet", format == Format::Excel);
  for (const auto& spec : csv::setting_specs()) {
    const bool is_of_text =
        spec.name == "encoding" || spec.name == "delimiter" || spec.name == "quote" || spec.name == "escape";
    refuse_unless(spec.name, format == Format::Csv || (format == Format::Excel && !is_of_text) ||
                                 (format == Format::Json && (spec.name == "encoding" || spec.name == "null_values")));
  }
}

std::string checksum_of(Input& input, const Entry& file) { return hash_file(input.local(file).path).hex(); }

using Ledger = std::map<std::string, const LoadedFile*>;

/// The stored rows of the `changed` files. Rows from before there was a `_file` cannot be told apart, so where a
/// changed file may have some, all are replaced, and `changed` becomes every file that was loaded.
duck::Sql rows_to_replace(const Input& input, const Ledger& ledger, const std::vector<Entry>& present,
                          std::vector<std::string>& changed) {
  const ReadRequest& request = input.request;
  const duck::Identifier column{kFileName};
  const auto of_files = [&](const std::vector<std::string>& paths) {
    return duck::sql("{} IN ({})", column, duck::literals(paths));
  };
  const bool has_column = find_column(request.stored, kFileName) != nullptr;
  if (has_column && !request.may_have_row(duck::sql("{} IS NULL", column))) return of_files(changed);
  const auto unmarked = std::ranges::find_if(
      changed, [&](const std::string& path) { return !has_column || !request.may_have_row(of_files({path})); });
  if (unmarked == changed.end()) return of_files(changed);
  const std::string name = input.name_of({*unmarked});
  changed.clear();
  for (const auto& [path, loaded] : ledger) {
    if (std::ranges::binary_search(present, path, {}, &Entry::path)) {
      changed.push_back(path);
    } else if (!has_column || !request.may_have_row(of_files({path}))) {
      throw Failure(
          kChanged,
          fmt::format("{} changed, but its rows were loaded without `_file`, and cannot be told from those of {}", name,
                      input.name_of({path})),
          {}, "put back every file that was loaded, for one run; or put back the changed file as it was");
    }
  }
  return has_column ? duck::sql("{} IS NULL OR {}", column, of_files(changed)) : duck::sql("true");
}

void keep_new_files(Input& input, Selection& selection, const std::string& on_change) {
  Ledger ledger;
  for (const auto& loaded : input.request.loaded) ledger[loaded.path] = &loaded;
  Diagnostics changes;
  std::vector<std::string> again;
  for (const auto& file : selection.files) {
    const auto found = ledger.find(file.path);
    if (found == ledger.end()) continue;
    const LoadedFile& loaded = *found->second;
    if ((!file.stamp.empty() && file.stamp == loaded.stamp) || checksum_of(input, file) == loaded.checksum) continue;
    const std::string message = input.name_of(file) + " changed after it was loaded";
    const std::string help = "`changed_files: replace` replaces its rows; or put the file back as it was";
    if (on_change == "fail") throw Failure(kChanged, message, {}, help);
    if (on_change == "warn") {
      changes.push_back(warning(kChanged, message + ", and the table keeps its old rows", {}, help));
    } else {
      changes.push_back(
          note(kChanged, message + (on_change == "load" ? ", so it is loaded again" : ", so its rows are replaced")));
      again.push_back(file.path);
    }
  }
  if (on_change == "replace" && !again.empty())
    selection.superseded = rows_to_replace(input, ledger, selection.files, again);
  std::erase_if(selection.files, [&](const Entry& file) {
    return ledger.contains(file.path) && !std::ranges::binary_search(again, file.path);
  });
  input.report(changes);
}

}  // namespace

const std::vector<OptionSpec>& source_option_specs() {
  using enum OptionSpec::Kind;
  static const std::vector<OptionSpec> kSpecs = [] {
    std::vector<OptionSpec> specs = {
        {.name = "path", .required = true, .help = "A file, a folder or a glob, relative to the connection's root."},
        {.name = "format", .help = "parquet, csv, json or xlsx. The default is what the extension says."},
        {.name = "load", .help = "all, or new_files to load each file once."},
        {.name = "changed_files", .help = "warn, fail, load or replace, for a file that changes after it was loaded."},
        {.name = "settle", .help = "How long a file must have been left alone before it is read, such as 5m."},
        {.name = "file_column", .kind = Boolean, .help = "Whether to add _file, with the path of each row's file."},
        {.name = "allow_missing_columns",
         .kind = Boolean,
         .help = "Whether a declared column that no file has is NULL."},
        {.name = "sheet", .help = "The workbook's sheet. The default is the first."},
    };
    specs.insert(specs.end(), csv::setting_specs().begin(), csv::setting_specs().end());
    return specs;
  }();
  return kSpecs;
}

Selection select_files(Input& input) {
  const ReadRequest& request = input.request;
  const Options& options = request.options;
  Selection selection{.only_new = choice(options, "load", {"all", "new_files"}) == "new_files"};
  const std::string on_change = choice(options, "changed_files", {"warn", "fail", "load", "replace"});
  if (options.contains("format")) selection.format = format_named(options.at("format").get<std::string>());
  const std::string path = inside_root(options.at("path").get<std::string>());

  input.storage.connect(input.duck);
  selection.files = list_matches(input, path, selection.format);
  const bool knows_columns = !request.declared.empty() || !request.stored.empty();
  const bool has_root = input.storage.is_remote() || fs::is_directory(input.storage.root());
  if (selection.files.empty() && !(selection.only_new && knows_columns && has_root)) {
    throw Failure(kNoFiles, "no file matches " + input.name_of({path}), {},
                  has_root ? "check `path`, which is relative to the connection's root"
                           : fmt::format("the connection's root, {}, is not a folder", input.storage.root()));
  }
  keep_settled(input, selection.files, selection.only_new);
  if (selection.only_new) keep_new_files(input, selection, on_change);
  if (!selection.format && !selection.files.empty()) selection.format = common_format(input, selection.files);
  if (selection.format) check_settings_apply(options, *selection.format);
  return selection;
}

std::vector<LoadedFile> ledger_entries(Input& input) {
  std::map<std::string, std::string> paths;
  for (const auto& loaded : input.request.loaded) paths.emplace(loaded.checksum, loaded.path);
  std::vector<LoadedFile> entries;
  Diagnostics repeats;
  for (const auto& file : input.files) {
    const auto& entry = entries.emplace_back(LoadedFile{file.path, file.stamp, checksum_of(input, file)});
    const std::string& first = paths.emplace(entry.checksum, entry.path).first->second;
    if (first == entry.path) continue;
    repeats.push_back(warning(
        kChanged,
        fmt::format("{} has the same content as {}, and both are loaded", input.name_of(file), input.name_of({first})),
        {}, "archive files where `path` does not match them"));
  }
  input.report(repeats);
  return entries;
}

std::optional<Hash> version_of(const Input& input, const Selection& selection) {
  Hasher hasher;
  hasher.add(input.storage.root()).add(input.request.options.dump());
  hasher.add(duck::column_definitions(input.request.declared).text());
  if (selection.only_new) {
    // What the ledger will hold, so that archiving a file changes nothing.
    std::vector<std::pair<std::string, std::string>> ledger;
    for (const auto& loaded : input.request.loaded) ledger.emplace_back(loaded.path, loaded.stamp);
    for (const auto& file : selection.files) ledger.emplace_back(file.path, file.stamp);
    std::ranges::sort(ledger);
    for (const auto& [path, stamp] : ledger) hasher.add(path).add(stamp);
    return hasher.finish();
  }
  for (const auto& file : selection.files) {
    if (file.stamp.empty()) return std::nullopt;
    const bool by_content = !input.storage.is_remote() && file.size <= kQuickToHash;
    hasher.add(file.path).add(by_content ? hash_file(input.storage.locate(file.path)).hex() : file.stamp);
  }
  return hasher.finish();
}

}  // namespace hw::connect::files
