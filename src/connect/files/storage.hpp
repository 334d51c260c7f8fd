#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "connect/connector.hpp"
#include "connect/csv/text_file.hpp"

namespace hw::connect::files {

struct Entry {
  std::string path;  ///< relative to the root
  std::uint64_t size = 0;
  /// Differs once the file has changed. Empty while it changes too quickly to tell.
  std::string stamp;
  Instant modified;
};

/// `Entry::stamp` of a file on this machine, as it is now. Empty where it is gone.
std::string stamp_of(const std::filesystem::path& file);

/// The folder or the S3 prefix that a `files` connection stands for.
class Storage {
 public:
  static const std::vector<OptionSpec>& option_specs();
  explicit Storage(const Options& options);

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] bool is_remote() const { return !secret_.empty(); }
  /// An absolute path or a URL.
  [[nodiscard]] std::string locate(const std::string& path) const;

  /// Comes before any of the methods below. DuckDB chooses the server and the keys by the URL alone, so where `duck`'s
  /// database has others for a part of this root, these files are reached through a database of their own.
  void connect(duck::Connection& duck) const;
  /// Whether the SQL of `duck`'s database cannot read what `locate` gives, so that a file must be fetched first.
  [[nodiscard]] bool is_apart() const { return apart_.has_value(); }
  /// Lets that SQL reach the root whatever else is near it, as a lake needs. Throws a Failure where it cannot.
  void claim(duck::Connection& duck) const;
  /// The files that match a glob, in order of path.
  std::vector<Entry> list(duck::Connection& duck, const std::string& pattern) const;
  /// Their paths alone, which never waits for a stamp to settle.
  std::vector<std::string> paths(duck::Connection& duck, const std::string& pattern) const;
  /// The file itself where it is on this machine, else a copy of at most `limit` bytes.
  std::filesystem::path fetch(duck::Connection& duck, const Entry& entry, csv::Scratch& scratch,
                              std::uint64_t limit = std::numeric_limits<std::uint64_t>::max()) const;
  /// Moves a file into place in one step. On this machine it must be on the same file system.
  void put(duck::Connection& duck, const std::filesystem::path& file, const std::string& path) const;
  /// Removes everything under a folder, which may be absent.
  void remove_folder(duck::Connection& duck, const std::string& path) const;

 private:
  /// The other connections' roots in a database that overlap this one, and have another server or other keys.
  std::vector<std::string> rivals(duck::Connection& duck) const;
  duck::Connection& through(duck::Connection& duck) const { return apart_ ? *apart_ : duck; }

  std::string root_;
  std::string access_;  ///< starts the secret's name, and is the same for the same server and keys
  duck::Sql secret_;
  mutable std::optional<duck::Connection> apart_;
};

/// `path` without `./` and repeated slashes. Throws a Failure where it is absolute or leads out of the root.
std::string inside_root(const std::string& path);

/// Waits until a file's or a folder's content is on the disk.
void flush_to_disk(const std::filesystem::path& path);

/// Runs `work`, and turns what S3 or the file system reports into a Failure with help, or a TransientFailure.
void explaining_failures(const Storage& storage, const std::function<void()>& work);

}  // namespace hw::connect::files
