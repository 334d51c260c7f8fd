#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connect/files/storage.hpp"

namespace hw::connect::files {

/// The files of one read, and their copies on this machine.
class Input {
 public:
  Input(duck::Connection& duck, const Storage& storage, const ReadRequest& request)
      : duck(duck),
        storage(storage),
        request(request),
        scratch(std::make_shared<csv::Scratch>(request.attempt.staging)) {}

  /// The whole file on this machine. It is fetched only once.
  csv::TextFile local(const Entry& entry);
  /// A file that starts as this one does, and is cheap to get.
  csv::TextFile start_of(const Entry& entry);
  /// The copy if there is one, else the original, for DuckDB to read.
  std::string location(const Entry& entry);
  /// As messages show it: relative to the project where it is inside it.
  [[nodiscard]] std::string name_of(const Entry& entry) const;
  void report(const Diagnostics& diagnostics) const;

  duck::Connection& duck;
  const Storage& storage;
  const ReadRequest& request;
  std::shared_ptr<csv::Scratch> scratch;
  std::vector<Entry> files;

 private:
  std::map<std::string, std::filesystem::path> copies_;
};

/// Files that one call of a table function reads alike.
struct Part {
  duck::Sql function;
  duck::Sql arguments;  ///< after the paths
  duck::Sql values;     ///< a select list with every column of `Contents::columns`
  std::vector<std::string> paths;
  std::vector<std::size_t> files;  ///< for each path, its index in `Input::files`
};

struct Contents {
  /// Those of any file, matched by name. Where columns are declared, only those.
  Columns columns;
  /// For each file, the names of all its columns. Empty for a file with no rows that does not name them.
  std::vector<std::vector<std::string>> names;
  std::vector<Part> parts;
  /// `Scan::state`: what these files showed of how the next ones are written.
  std::optional<std::string> state;

  /// Adds a file to the part that is read in the same way, or starts one.
  void add(Part how, std::size_t file, std::string path);
  /// Those of `declared` that some file has.
  [[nodiscard]] Columns present(const Columns& declared) const;
};

/// With `Columns`, `Contents::parts` may stay empty and values may go unchecked.
enum class Need { Columns, Rows };

Contents read_csv(Input& input, Need need);
Contents read_workbooks(Input& input, Need need);
Contents read_json(Input& input, Need need);
Contents read_parquet(Input& input);

/// A list of patterns that match just these paths.
duck::Sql path_list(const std::vector<std::string>& paths);

}  // namespace hw::connect::files
