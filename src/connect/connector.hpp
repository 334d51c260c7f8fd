#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "connect/source_state.hpp"
#include "duck/database.hpp"
#include "project/node.hpp"

namespace hw::connect {

/// A JSON object that fits its OptionSpecs: the environment is expanded, paths are absolute, secrets are registered.
using Options = nlohmann::json;

struct OptionSpec {
  enum class Kind { Text, Integer, Boolean, List, Map, Json };

  std::string name;
  Kind kind = Kind::Text;
  bool required = false;
  bool secret = false;
  bool path = false;  ///< resolved against the project's folder, unless it is a URL
  std::string help;
};

struct Capabilities {
  bool source = false;
  bool cursor = false;                   ///< filters by `ReadRequest::cursor` at the source
  std::vector<project::SinkMode> modes;  ///< empty where it is no sink
  bool partitioning = false;             ///< takes `partition_by`
  bool calendar_paths = false;           ///< takes {yyyy}/{MM}/{dd} in the entity
  bool exactly_once = false;             ///< applies a repeated delivery key only once
  std::vector<std::string> formats;
  bool has_tables = false;    ///< `describe_destination` gives nothing only for a destination that is absent
  bool shares_reads = false;  ///< wants `ReadRequest::shared` and `companions`
};

/// What a connector says of itself. It needs no connection.
struct ConnectorInfo {
  std::string name;
  std::string package;  ///< empty for a built-in one
  std::vector<OptionSpec> connection_options;
  std::vector<OptionSpec> source_options;
  std::string entity_option;  ///< the source option that names what a sink calls its entity: "table", "path"
  Capabilities capabilities;
  /// Source options under which a read shows the result of merges, where it would otherwise show a log.
  std::map<std::string, std::string> read_back_options;
};

/// Who is asking.
struct Attempt {
  std::string node;
  std::string run_id;
  int number = 1;
  std::filesystem::path staging;  ///< an empty folder that lasts until the work is committed
};

/// Rows whose `column` is at least `value`, or NULL, are wanted. Returning more is harmless.
struct CursorBound {
  Column column;
  std::string value;
};

/// Another source on the same connection that the run loads.
struct Companion {
  std::string node;
  std::shared_ptr<const Options> options;
  std::optional<std::string> state;
};

struct ReadRequest {
  const Options& options;
  Columns declared;  ///< empty where the source declares none
  std::optional<CursorBound> cursor;
  std::optional<std::string> state;  ///< `Scan::state` of the last read that was committed
  Attempt attempt;
  /// The files whose rows the table already holds.
  std::vector<LoadedFile> loaded;
  /// The columns of the table that the rows are added to. A connector that infers types prefers these.
  Columns stored;
  /// A folder for what is costly to find out again. It may be emptied at any time. Empty for none.
  std::filesystem::path cache;
  /// Messages name the files inside it by their relative paths.
  std::filesystem::path project_root;
  /// Shows a warning or a note.
  std::function<void(Diagnostic)> report = [](const Diagnostic&) {};
  /// Beside a cursor, `Scan::source_rows` is wanted too.
  bool counts_rows = false;
  /// Whether the table that the rows are added to may have a row that meets a condition.
  std::function<bool(const duck::Sql& condition)> may_have_row = [](const duck::Sql&) { return true; };
  /// What the source gave last time, where its table is replaced. They stand in where an export has no values.
  Columns earlier;
  /// Whether `on_schema_change` lets the stored types follow the source's.
  bool types_follow = false;
  /// `renamed_column`: what is read under an old name belongs under the new one.
  std::vector<project::RenamedColumn> renamed_columns;
  /// How the rows will be written. Nothing in the acceptance suite.
  std::optional<project::Strategy> strategy;
  /// A folder that the requests of one analysis, or the reads of one run, have in common. Empty for none.
  std::filesystem::path shared;
  std::vector<Companion> companions;
};

struct Scan {
  Columns columns;
  /// A query that any connection to the same database can run, more than once, while `keep_alive` lives.
  duck::Sql rows;
  /// Committed with the rows: offsets, for example.
  std::optional<std::string> state;
  /// Equal versions mean equal rows. Nothing where that cannot be known.
  std::optional<Hash> version;
  std::shared_ptr<void> keep_alive;
  /// The files that the rows come from, to be entered in the ledger with them.
  std::vector<LoadedFile> files;
  /// Nothing has arrived since the last read, so the table need not be written.
  bool nothing_new = false;
  /// If set, it is called once the rows are written and before they commit. Throws where they cannot be trusted.
  std::function<void()> confirm;
  /// Parquet files with exactly `rows`, which the lake may take over.
  std::vector<std::string> staged;
  /// A condition on the stored rows that `rows` take the place of, as those of a file that was corrected.
  std::optional<duck::Sql> superseded;
  /// Where the cursor left rows out, if asked for: how many the source had in all, at the moment of the read.
  std::optional<std::int64_t> source_rows;
};

struct WriteRequest {
  project::SinkSpec sink;
  Columns columns;
  duck::Sql rows;
  std::optional<duck::Sql> deleted_keys;  ///< of a merge
  std::string delivery_key;               ///< the same on every attempt, in this run and in later ones
  Attempt attempt;
  std::int64_t row_count = 0;  ///< of `rows`, where the caller has counted them
};

/// A delivery key of this many hex digits is fit for a file's name, and tells a lake whether it made it, and when.
inline constexpr std::size_t kTraceableKeyDigits = 36;

inline bool is_traceable_key(std::string_view key) {
  return key.size() == kTraceableKeyDigits && key.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A failure that may pass by itself, so the work is tried again.
class TransientFailure : public Failure {
 public:
  using Failure::Failure;
};

/// One connection to an outside system, for one thread. Each method throws a Failure.
class Connector {
 public:
  virtual ~Connector() = default;

  virtual Columns describe(duck::Connection& duck, const ReadRequest& request) = 0;
  virtual Scan read(duck::Connection& duck, const ReadRequest& request) = 0;
  /// `Scan::version`, where that can be known without reading the rows.
  virtual std::optional<Hash> version(duck::Connection& /*duck*/, const ReadRequest& /*request*/) {
    return std::nullopt;
  }
  /// The columns that a destination requires. Nothing where it is absent or takes any.
  /// `offered` are the columns about to be written. A column that the destination fills by itself is left out
  /// unless offered, and one that holds an offered type as text or JSON has that type. One that a write would add
  /// is listed as if it were there.
  virtual std::optional<Columns> describe_destination(duck::Connection& duck, const project::SinkSpec& sink,
                                                      const Columns& offered) = 0;
  /// Whole or not at all.
  virtual void write(duck::Connection& duck, const WriteRequest& request) = 0;
  /// The delivery keys of the appends that a destination holds. Nothing where the connector cannot tell.
  virtual std::optional<std::vector<std::string>> appended_keys(duck::Connection& /*duck*/,
                                                                const project::SinkSpec& /*sink*/) {
    return std::nullopt;
  }
  /// Removes an entity. Only the acceptance suite calls it, on its own scratch entity.
  virtual void drop(duck::Connection& duck, const std::string& entity) = 0;
};

}  // namespace hw::connect
