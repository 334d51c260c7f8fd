#pragma once

#include <string>
#include <vector>

#include "connect/files/format.hpp"
#include "project/node.hpp"

namespace hw::connect::files {

/// What a sink's entity stands for. Paths are relative to the connection's root.
class Destination {
 public:
  /// Throws a Failure where files cannot be written as the sink asks.
  explicit Destination(const project::SinkSpec& sink);

  [[nodiscard]] Format format() const { return format_; }
  /// That of each file, with its dot.
  [[nodiscard]] const std::string& extension() const { return extension_; }
  /// The folder that holds every file. Empty for the root.
  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// Whether it is always the same one file.
  [[nodiscard]] bool is_one_file() const { return names_file_ && !has_calendar(); }
  [[nodiscard]] bool has_calendar() const { return !period_format_.empty(); }
  /// A `strftime` format that has one value for each path that the calendar tokens give.
  [[nodiscard]] const std::string& period_format() const { return period_format_; }

  /// The file for one partition: a period, `column=value` folders, or "" where there is none.
  [[nodiscard]] std::string path_for(const std::string& partition, const std::string& part_id) const;
  /// Whether a delivery could have written this file, so that a replace may remove it.
  [[nodiscard]] bool owns(const std::string& path) const;

 private:
  void check(const project::SinkSpec& sink) const;

  std::string pattern_;
  bool names_file_ = false;
  Format format_ = Format::Parquet;
  std::string extension_;
  std::string folder_;
  std::string period_format_;
};

/// What `path_for` was given, of a path that it returned.
std::string part_id_in(const std::string& path);

}  // namespace hw::connect::files
