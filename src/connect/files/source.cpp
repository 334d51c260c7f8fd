#include "connect/files/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/files/old_names.hpp"
#include "connect/files/selection.hpp"
#include "connect/files/settling.hpp"
#include "connect/renames.hpp"
#include "duck/convert.hpp"

namespace hw::connect::files {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kUneven{"HW0525", "some of a source's files lack a column",
                   "Files are matched by column name, and a row from a file that lacks a column has NULL in it. "
                   "`allow_missing_columns: true` says that this is expected."};
const Code kFileColumn{"HW0526", "the `_file` column cannot be added",
                       "`_file` holds the path of each row's file. Ask for it with `file_column: true`, or, where the "
                       "source declares its columns, by declaring `_file: VARCHAR`."};

constexpr std::string_view kPathName = "_headwater_path";

/// A column that is not in the files, and has one value for each.
struct Constant {
  Column column;
  std::vector<std::optional<std::string>> values;
};

std::string percent_decoded(std::string text) {
  for (auto at = text.find('%'); at != std::string::npos && at + 3 <= text.size(); at = text.find('%', at + 1)) {
    unsigned char byte = 0;
    const char* end = text.data() + at + 3;
    if (std::from_chars(end - 2, end, byte, 16).ptr == end) text.replace(at, 3, 1, static_cast<char>(byte));
  }
  return text;
}

/// The columns that Hive, Spark and others keep only in the names of folders: `region=EU/`.
std::vector<Constant> folder_columns(const Input& input, const Contents& contents) {
  const Columns& declared = input.request.declared;
  std::vector<Constant> constants;
  for (std::size_t i = 0; i < input.files.size(); ++i) {
    auto folders = split(input.files[i].path, '/');
    folders.pop_back();
    for (const auto& folder : folders) {
      const std::size_t sign = folder.find('=');
      if (sign == 0 || sign == std::string::npos) continue;
      const std::string name = percent_decoded(folder.substr(0, sign));
      const Column* given = find_column(declared, name);
      if (find_column(contents.columns, name) != nullptr || (given == nullptr && !declared.empty())) continue;
      auto known = std::ranges::find_if(constants, [&](const Constant& c) { return iequals(c.column.name, name); });
      if (known == constants.end()) {
        const Column column{name, given != nullptr ? given->type : Type{TypeId::Varchar}};
        known = constants.insert(known, {column, {input.files.size(), std::nullopt}});
      }
      const std::string value = folder.substr(sign + 1);
      if (value != "__HIVE_DEFAULT_PARTITION__") known->values[i] = percent_decoded(value);
    }
  }
  return constants;
}

std::vector<Constant> constants_of(const Input& input, const Contents& contents) {
  const ReadRequest& request = input.request;
  auto constants = folder_columns(input, contents);
  const bool is_asked =
      request.options.value("file_column", false) ||
      (request.options.value("load", "") == "new_files" && request.options.value("changed_files", "") == "replace");
  const bool is_declared = find_column(request.declared, kFileName) != nullptr;
  const bool is_taken = find_column(contents.columns, kFileName) != nullptr;
  // Files with no rows give the stored columns.
  if (is_asked &&
      std::ranges::any_of(contents.names, [](const auto& names) { return contains_name(names, kFileName); }))
    throw Failure(kFileColumn, "the files have a column `_file` of their own", {},
                  "remove `file_column`, and `changed_files: replace`");
  if (is_asked && !is_declared && !request.declared.empty()) {
    throw Failure(kFileColumn, "`file_column` is set, but `_file` is not declared", {},
                  "add `_file: VARCHAR` under `columns:`");
  }
  if ((is_asked || is_declared) && !is_taken) {
    auto& constant = constants.emplace_back(Constant{{std::string(kFileName), {TypeId::Varchar}}});
    for (const auto& file : input.files) constant.values.emplace_back(file.path);
  }
  for (const auto& column : request.options.value("allow_missing_columns", false) ? request.declared : Columns()) {
    const auto is_it = [&](const Constant& constant) { return iequals(constant.column.name, column.name); };
    if (find_column(contents.columns, column.name) != nullptr || std::ranges::any_of(constants, is_it)) continue;
    constants.push_back({{column.name, column.type}, {input.files.size(), std::nullopt}});
  }
  return constants;
}

/// A file's columns. One that is not loaded is of no type.
Columns columns_in(const std::vector<std::string>& names, const Columns& loaded) {
  Columns columns;
  for (const auto& name : names) {
    const Column* column = find_column(loaded, name);
    if (!name.empty()) columns.push_back({name, column != nullptr ? column->type : Type{}});
  }
  return columns;
}

/// Where the last files lack a column, and have one that is never beside it.
std::optional<Diagnostic> rename_between_files(const Input& input, const Contents& contents, const Columns& loaded,
                                               const Column& column) {
  std::optional<std::size_t> having;
  std::optional<std::size_t> lacking;
  for (std::size_t i = 0; i < contents.names.size(); ++i) {
    if (!contents.names[i].empty()) (contains_name(contents.names[i], column.name) ? having : lacking) = i;
  }
  if (!having || !lacking || *lacking < *having) return std::nullopt;
  Columns before = columns_in(contents.names[*having], loaded);
  for (const auto& names : contents.names) {
    if (!contains_name(names, column.name)) continue;
    for (const auto& name : names) {
      if (find_column(before, name) == nullptr) before.push_back({name});
    }
  }
  const auto likely = likely_new_name(column, before, columns_in(contents.names[*lacking], loaded));
  if (!likely) return std::nullopt;
  return looks_renamed(column.name, *likely, input.name_of(input.files[*lacking]));
}

void report_uneven_files(const Input& input, const Contents& contents, const Columns& loaded) {
  Diagnostics warnings;
  for (const auto& column : loaded) {
    const auto has_it = [&](const auto& names) { return contains_name(names, column.name); };
    if (std::ranges::none_of(contents.names, has_it)) continue;
    if (const auto rename = rename_between_files(input, contents, loaded, column)) warnings.push_back(*rename);
    const auto lacking = std::ranges::find_if(
        contents.names, [&](const auto& names) { return !names.empty() && !contains_name(names, column.name); });
    if (lacking == contents.names.end()) continue;
    const std::string message =
        fmt::format("{} has no column `{}`", input.name_of(input.files[lacking - contents.names.begin()]), column.name);
    const Column* declared = find_column(input.request.declared, column.name);
    if (declared != nullptr && !declared->nullable) {
      throw Failure(kUneven, message + ", which is NOT NULL", {}, "add the column to the file, or remove NOT NULL");
    }
    warnings.push_back(warning(kUneven, message + ", so it is NULL in that file's rows", {},
                               "add `allow_missing_columns: true` if that is expected"));
  }
  if (!input.request.options.value("allow_missing_columns", false)) input.report(warnings);
}

Contents read_contents(Input& input, Format format, Need need) {
  switch (format) {
    case Format::Csv:
      return read_csv(input, need);
    case Format::Excel:
      return read_workbooks(input, need);
    case Format::Json:
      return read_json(input, need);
    case Format::Parquet:
      break;
  }
  return read_parquet(input);
}

Sql rows_of(const Part& part, const Contents& contents, const std::vector<Constant>& constants) {
  if (constants.empty())
    return sql("SELECT {} FROM {}({}, {})", part.values, part.function, path_list(part.paths), part.arguments);
  std::vector<Sql> values;
  Assignments assignments;
  if (!part.values.empty()) values.push_back(part.values);
  for (const auto& column : contents.columns) assignments.push_back({column, column, CastMode::Assign, false, false});
  for (const auto& constant : constants) {
    const Sql by_file = duck::join_each(part.files, [&](std::size_t file) {
      return constant.values[file] ? to_sql(Literal{*constant.values[file]}) : sql("NULL");
    });
    values.push_back(sql("CAST([{}] AS VARCHAR[])[list_position([{}], {})] AS {}", by_file, duck::literals(part.paths),
                         Identifier{kPathName}, Identifier{constant.column.name}));
    assignments.push_back({{constant.column.name, {TypeId::Varchar}}, constant.column, CastMode::Assign, false, false});
  }
  return duck::convert_query(sql("SELECT {} FROM {}({}, {}, filename = {})", duck::join(values), part.function,
                                 path_list(part.paths), part.arguments, Literal{kPathName}),
                             assignments);
}

Sql after_cursor(const Sql& rows, const std::optional<CursorBound>& cursor) {
  if (!cursor) return rows;
  return sql("SELECT * FROM ({0}\n) WHERE {1} >= CAST({2} AS {3}) OR {1} IS NULL", rows,
             Identifier{cursor->column.name}, Literal{cursor->value}, cursor->column.type);
}

/// An object on S3 appears whole, and is fetched once.
std::function<void()> watch_local_files(const Input& input) {
  std::vector<csv::TextFile> files;
  for (const auto& file : input.storage.is_remote() ? std::vector<Entry>() : input.files) {
    files.push_back({input.name_of(file), input.storage.locate(file.path)});
    // With no stamp, it was changing as it was listed.
    if (stamp_of(files.back().path) != file.stamp) throw TransientFailure(still_written(files.back().name));
  }
  return watch_for_changes(files);
}

Scan nothing_to_read(const ReadRequest& request) {
  Columns columns = request.declared.empty() ? request.stored : request.declared;
  for (const auto& rename : request.renamed_columns) {
    if (find_column(columns, rename.to) == nullptr) continue;
    std::erase_if(columns, [&](const Column& column) { return iequals(column.name, rename.from); });
  }
  return {.columns = columns, .rows = duck::empty_select(columns), .nothing_new = true};
}

}  // namespace

Scan read_source(Input& input, Need need) {
  const Selection selection = select_files(input);
  input.files = selection.files;
  Scan scan = input.files.empty() ? nothing_to_read(input.request) : Scan{.keep_alive = input.scratch};
  if (need == Need::Rows) {
    scan.confirm = watch_local_files(input);
    if (selection.format == Format::Csv && !input.storage.is_remote()) wait_for_unfinished_lines(input);
    scan.version = version_of(input, selection);
    scan.superseded = selection.superseded;
    if (selection.only_new) scan.files = ledger_entries(input);
  }
  if (input.files.empty()) return scan;

  Contents contents;
  try {
    contents = read_contents(input, *selection.format, need);
  } catch (const Failure&) {
    // A file that is cut off is malformed too, but that is not the cause.
    (scan.confirm ? scan.confirm : watch_local_files(input))();
    throw;
  }
  const auto constants = constants_of(input, contents);
  scan.state = contents.state;
  scan.columns = contents.columns;
  for (const auto& constant : constants) scan.columns.push_back(constant.column);
  if (need == Need::Rows) {
    const auto rows = [&](const Part& part) { return rows_of(part, contents, constants); };
    scan.rows = contents.parts.empty() ? duck::empty_select(scan.columns)
                                       : duck::join_each(contents.parts, rows, "\nUNION ALL\n");
  }
  merge_old_names(input.request, contents, scan);
  report_uneven_files(input, contents, scan.columns);
  if (need == Need::Rows) {
    scan.rows = after_cursor(scan.rows, input.request.cursor);
    return scan;
  }
  for (const auto& name : contents.names.back()) {
    if (!name.empty() && find_column(scan.columns, name) == nullptr) scan.columns.push_back({name, {TypeId::Varchar}});
  }
  return scan;
}

}  // namespace hw::connect::files
