#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "duck/database.hpp"
#include "project/project.hpp"

/// Other engines than DuckDB that a SQL model can run on. They read Parquet files, and write Parquet files.
namespace hw::engines {

extern const Code kWrongSettings;

/// A table that the query reads as the view `view`, which must have these columns in this order.
struct Input {
  RelationName table;
  std::string view;
  Columns columns;
};

struct Translation {
  /// Its columns are the query's, in order, under names of its own.
  std::string query;
  std::vector<Input> inputs;
};

/// The engine is not known to give this construct DuckDB's meaning.
struct Unsupported : std::exception {
  explicit Unsupported(std::string construct, std::string help = "")
      : construct(std::move(construct)), help(std::move(help)) {}
  [[nodiscard]] const char* what() const noexcept override { return construct.c_str(); }

  std::string construct;
  std::string help;
  std::string word;  ///< the name that a user would have written, where there is one
  std::optional<std::size_t> offset;
};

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

/// An entry of `engines:`, ready to use.
struct Cluster {
  std::string name;
  std::string staging;                          ///< an absolute path or an s3:// URL, with no slash at its end
  std::map<std::string, std::string> settings;  ///< those of `Engine::setting_keys`
};

/// One `type:` of engine. Each has a folder here, and is listed in engine.cpp.
class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string_view type() const = 0;
  /// Besides `type` and `staging`. Each is required, and is text.
  [[nodiscard]] virtual std::vector<std::string> setting_keys() const = 0;
  /// Throws a Failure for a wrong value, and registers what is secret in it.
  virtual void check_setting(const std::string& key, const Located<std::string>& value) const = 0;
  [[nodiscard]] virtual bool has_infinite_times() const = 0;

  /// `connection` has the inputs as empty tables, and is left as it was. `setup` is the CREATE TEMP statements that
  /// come before the query. Throws Unsupported, or a QueryFailure.
  virtual Translation translate(duck::Connection& connection, const std::string& timezone,
                                const std::vector<duck::Sql>& setup, const duck::Sql& query) const = 0;
  /// Runs a job to its end, and gives the number of rows that it wrote. An interrupt cancels it. Throws a
  /// TransientFailure where the cluster was lost. `directory` is the job's own, on this machine.
  [[nodiscard]] virtual std::int64_t submit(const Cluster& cluster, const Job& job,
                                            const std::filesystem::path& directory) const = 0;
};

/// For an entry of `engines:`. Null for Flink, which runs no such jobs, and for a wrong `type`.
const Engine* find_engine(const project::Project& project, const std::string& name);

/// Reports what is wrong with each entry of `engines:`. Reads no environment variable.
void check_engines(const project::Project& project, Diagnostics& diagnostics);

/// For an entry that has passed that check. Lets `duck`'s database reach the staging folder. Throws a Failure.
Cluster open_cluster(duck::Connection& duck, const project::Project& project, const std::string& name);

}  // namespace hw::engines
