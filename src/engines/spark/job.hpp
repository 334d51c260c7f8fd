#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engines/settings.hpp"
#include "engines/spark/translate.hpp"

namespace hw::engines::spark {

struct Job {
  std::string model;
  Translation translation;
  /// For each of the translation's inputs, Parquet files that hold its columns under their names.
  std::vector<std::vector<std::string>> files;
  std::vector<std::string> names;  ///< of the output's columns
  std::string folder;              ///< that it creates, for the output's Parquet files
  /// Each value of this column gets files of its own, one folder further down.
  std::optional<std::string> split_by;
};

/// Runs a job to its end in a child process, and gives the number of rows that it wrote. Ctrl-C cancels it.
/// Throws a TransientFailure where the cluster was lost.
std::int64_t submit(const Engine& engine, const Job& job, const std::filesystem::path& directory);

}  // namespace hw::engines::spark
