#pragma once

#include <map>
#include <string>
#include <vector>

#include "lake/lake.hpp"

/// The files that a lake's catalog lists, read from DuckLake's own tables.
namespace hw::lake {

struct ListedFile {
  std::int64_t id = 0;
  bool holds_deletions = false;
  RelationName table;        ///< under its latest name
  std::string table_folder;  ///< with its slash, and relative to the data folder
  std::string location;      ///< its full path or URL
  /// Relative to the data folder. For a file that the catalog lists by its full path, where it belongs.
  std::string path;
  bool is_listed_in_full = false;
  std::int64_t bytes = 0;
  std::int64_t rows = 0;
  bool is_current = false;  ///< otherwise only earlier snapshots need it
};

/// Those of every snapshot that has not expired, newest first.
std::vector<ListedFile> listed_files(Lake& lake);

/// Makes the catalog list a file at its `path`, so that it moves with the data folder.
void list_as_relative(Lake& lake, const ListedFile& file);

/// Gives a relative path to each file that another program wrote for the lake, and that DuckLake listed by its full
/// path, as it does when a table's folder is not named after the table. It finds them where the lake has moved, too.
void relocate_job_files(Lake& lake);

/// By `file_key`. Only the files that Headwater wrote on a local disk have one.
using Checksums = std::map<std::string, std::string>;

/// They are kept in a plain table beside DuckLake's, because a commit that compacts files can hold nothing else.
Checksums read_checksums(Lake& lake);
void record_checksums(Lake& lake, const Checksums& checksums);
/// Forgets those of all other files.
void keep_checksums_of(Lake& lake, const std::vector<ListedFile>& files);

}  // namespace hw::lake
