#include "connect/files/sink.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>
#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/files/encode.hpp"
#include "connect/files/reader.hpp"
#include "duck/convert.hpp"

namespace hw::connect::files {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;
using project::SinkMode;

constexpr std::string_view kPeriodName = "_headwater_period";

std::string parent_of(const std::string& path) { return fs::path(path).parent_path(); }

std::vector<std::string> files_under(duck::Connection& duck, const Storage& storage, const std::string& folder) {
  return storage.paths(duck, folder.empty() ? "**" : folder + "/**");
}

std::string part_id_of(const std::string& key) { return is_traceable_key(key) ? key : hash_of(key).hex(); }

/// The folder in which one delivery's files are made. On this machine it is hidden beside the destination, so that
/// they can be renamed into place, and it has the same name each time, so that one left by a crash is cleared.
class Workshop {
 public:
  Workshop(const Storage& storage, const Destination& destination, const WriteRequest& request) {
    const std::string name = ".headwater-" + Hasher().add(request.attempt.node).add(request.sink.entity).finish().hex();
    if (storage.is_remote()) {
      remote_.emplace(request.attempt.staging.empty() ? fs::temp_directory_path() : request.attempt.staging);
      path_ = remote_->path() / name;
    } else {
      const std::string& folder = destination.folder();
      path_ = fs::path(storage.locate(destination.is_one_file() ? folder : parent_of(folder))) / name;
    }
    fs::remove_all(path_);
    fs::create_directories(path_);
  }
  ~Workshop() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// With no extension, so that no reader's glob finds it.
  fs::path new_file() { return path_ / std::to_string(++count_); }

 private:
  std::optional<TemporaryDirectory> remote_;
  fs::path path_;
  int count_ = 0;
};

class Delivery {
 public:
  Delivery(duck::Connection& duck, const Storage& storage, const WriteRequest& request)
      : duck_(duck),
        storage_(storage),
        request_(request),
        destination_(request.sink),
        columns_(request.columns),
        rows_(storable_rows(request.rows, columns_)),
        row_count_(request.row_count),
        workshop_(storage, destination_, request),
        part_id_(request.sink.mode == SinkMode::Append ? part_id_of(request.delivery_key) : "0") {}

  void run() {
    const auto before = delivered_files(duck_, storage_, destination_);
    if (request_.sink.mode == SinkMode::Merge && !before.empty()) rows_ = merged_with(before);
    request_.sink.partition_by.empty() ? stage_whole() : stage_partitions();
    if (request_.sink.mode == SinkMode::Append) return append({before.begin(), before.end()});
    if (staged_.empty()) stage_empty();
    if (!swap_folder()) replace(before);
  }

 private:
  /// The rows that stay, and the new ones.
  Sql merged_with(const std::vector<std::string>& before) {
    std::vector<std::string> paths;
    for (const auto& path : before) {
      paths.push_back(storage_.is_apart() ? storage_.fetch(duck_, {path}, copies_).string() : storage_.locate(path));
    }
    const Sql old = sql("FROM read_parquet({}, hive_partitioning = false, union_by_name = true)", path_list(paths));
    const Columns old_columns = duck_.describe(old);
    row_count_ += duck_.integer(sql("SELECT count(*) {}", old));
    const Sql values = duck::join_each(columns_, [&](const Column& column) {
      const Column* own = find_column(old_columns, column.name);
      const Column to{column.name, column.type};
      return sql("{} AS {}",
                 own == nullptr ? sql("CAST(NULL AS {})", to.type) : duck::convert({*own, to, CastMode::Assign}),
                 Identifier{column.name});
    });
    const Sql key = duck::identifiers(request_.sink.key);
    Sql leaving = sql("SELECT {} FROM ({}\n)", key, rows_);
    if (request_.deleted_keys)
      leaving = sql("{} UNION ALL SELECT {} FROM ({}\n)", leaving, key, *request_.deleted_keys);
    const auto same = [](const std::string& name) {
      return sql("kept.{0} IS NOT DISTINCT FROM leaving.{0}", Identifier{name});
    };
    return sql("SELECT kept.* FROM (SELECT {} {}) kept ANTI JOIN ({}) leaving ON {} UNION ALL FROM ({}\n)", values, old,
               leaving, duck::join_each(request_.sink.key, same, " AND "), rows_);
  }

  fs::path encoded(const Sql& rows) {
    fs::path file = workshop_.new_file();
    encode(duck_, rows, columns_, destination_, file, row_count_);
    return file;
  }

  void stage_whole() { staged_[destination_.path_for("", part_id_)] = encoded(rows_); }

  /// With no rows there are no partitions, and this keeps the columns readable.
  void stage_empty() {
    const std::string path = destination_.path_for("", "0");
    if (destination_.owns(path)) staged_[path] = encoded(duck::empty_select(columns_));
  }

  [[nodiscard]] Sql with_periods() const {
    const std::string& name = request_.sink.partition_by.front();
    return sql(
        "SELECT *, CASE WHEN year({0}) BETWEEN 1 AND 9999 THEN strftime({0}, {1}) "
        "ELSE error({2} || coalesce(CAST({0} AS VARCHAR), 'NULL') || ' has no place in a calendar path') END AS {3} "
        "FROM ({4}\n)",
        Identifier{name}, Literal{destination_.period_format()}, Literal{fmt::format("column `{}`: ", name)},
        Identifier{kPeriodName}, rows_);
  }

  /// DuckDB splits the rows, and percent-encodes each value in a folder's name. A partition then becomes exactly one
  /// file, so that a repeated delivery gives the same names.
  void stage_partitions() {
    const bool by_period = destination_.has_calendar();
    const fs::path split = workshop_.new_file();
    duck_.execute(
        sql("COPY ({}\n) TO {} (FORMAT parquet, PARTITION_BY ({}), WRITE_PARTITION_COLUMNS {}, "
            "FILENAME_PATTERN '{uuid}', FILE_EXTENSION 'tmp')",
            by_period ? with_periods() : rows_, Literal{split.native()},
            by_period ? to_sql(Identifier{kPeriodName}) : duck::identifiers(request_.sink.partition_by), !by_period));
    std::map<std::string, std::vector<std::string>> partitions;
    for (const auto& entry : fs::recursive_directory_iterator(split)) {
      if (!entry.is_regular_file()) continue;
      const std::string folder = entry.path().parent_path().lexically_relative(split);
      partitions[by_period ? folder.substr(kPeriodName.size() + 1) : folder].push_back(entry.path());
    }
    for (const auto& [partition, files] : partitions) {
      const bool is_done = files.size() == 1 && destination_.format() == Format::Parquet;
      staged_[inside_root(destination_.path_for(partition, part_id_))] =
          is_done ? fs::path(files.front())
                  : encoded(sql("FROM read_parquet({}, hive_partitioning = false)", path_list(files)));
    }
  }

  /// A file that is there already came from an earlier attempt at this delivery.
  void append(const std::set<std::string>& before) {
    if (staged_.empty() && before.empty()) stage_empty();
    std::erase_if(staged_, [&](const auto& file) { return before.contains(file.first); });
    throw_if_interrupted();
    std::vector<std::string> added;
    try {
      for (const auto& [path, file] : staged_) {
        storage_.put(duck_, file, path);
        added.push_back(path);
      }
    } catch (const fs::filesystem_error&) {
      for (const auto& path : added) remove_local(path);
      throw;
    }
  }

  /// Replaces a folder of several files in one step, where the file system can and nothing else is in it.
  bool swap_folder() {
    const std::string& folder = destination_.folder();
    throw_if_interrupted();
    if (storage_.is_remote() || request_.sink.partition_by.empty() || folder.empty()) return false;
    const fs::path target = storage_.locate(folder);
    const bool exists = fs::exists(fs::symlink_status(target));
    if (exists && (!fs::is_directory(fs::symlink_status(target)) || !holds_only_deliveries(target))) return false;

    const fs::path fresh = workshop_.new_file();
    fs::create_directory(fresh);
    if (exists) fs::permissions(fresh, fs::status(target).permissions());
    for (auto& [path, file] : staged_) {
      const fs::path placed = fresh / fs::path(path).lexically_relative(folder);
      fs::create_directories(placed.parent_path());
      flush_to_disk(file);
      fs::rename(std::exchange(file, placed), placed);
    }
    if (renameat2(AT_FDCWD, fresh.c_str(), AT_FDCWD, target.c_str(), exists ? RENAME_EXCHANGE : 0) != 0) return false;
    flush_to_disk(target.parent_path());
    return true;
  }

  [[nodiscard]] bool holds_only_deliveries(const fs::path& folder) const {
    return std::ranges::all_of(fs::recursive_directory_iterator(folder), [&](const fs::directory_entry& entry) {
      return !entry.is_symlink() &&
             (entry.is_directory() || destination_.owns(entry.path().lexically_relative(storage_.root())));
    });
  }

  /// Each file is replaced in one step, and those that no longer belong go last.
  void replace(const std::vector<std::string>& before) {
    for (const auto& [path, file] : staged_) storage_.put(duck_, file, path);
    for (const auto& path : before) {
      if (!staged_.contains(path)) storage_.is_remote() ? remove_remote(path) : remove_local(path);
    }
  }

  void remove_local(const std::string& path) const {
    fs::remove(storage_.locate(path));
    std::error_code not_empty;
    for (auto folder = parent_of(path); folder.size() > destination_.folder().size(); folder = parent_of(folder)) {
      if (!fs::is_directory(fs::symlink_status(storage_.locate(folder))) ||
          !fs::remove(storage_.locate(folder), not_empty))
        break;
    }
  }

  /// Only whole folders can be deleted from S3 through DuckDB. A file in one that must stay is emptied instead.
  void remove_remote(const std::string& path) {
    const std::string folder = parent_of(path);
    const auto is_stale = [&](const std::string& other) {
      return destination_.owns(other) && !staged_.contains(other);
    };
    if (!folder.empty() && std::ranges::all_of(files_under(duck_, storage_, folder), is_stale)) {
      storage_.remove_folder(duck_, folder);
    } else if (format_of(path).value_or(destination_.format()) == destination_.format()) {
      storage_.put(duck_, encoded(duck::empty_select(columns_)), path);
    }
  }

  duck::Connection& duck_;
  const Storage& storage_;
  const WriteRequest& request_;
  Destination destination_;
  Columns columns_;
  Sql rows_;
  std::int64_t row_count_;  ///< at most
  Workshop workshop_;
  csv::Scratch copies_{workshop_.path()};
  std::string part_id_;
  std::map<std::string, fs::path> staged_;  ///< by the path that each is to have
};

}  // namespace

std::vector<std::string> delivered_files(duck::Connection& duck, const Storage& storage,
                                         const Destination& destination) {
  if (destination.is_one_file()) return storage.paths(duck, destination.path_for("", ""));
  auto paths = files_under(duck, storage, destination.folder());
  std::erase_if(paths, [&](const std::string& path) { return !destination.owns(path); });
  return paths;
}

void deliver(duck::Connection& duck, const Storage& storage, const WriteRequest& request) {
  Delivery(duck, storage, request).run();
}

}  // namespace hw::connect::files
