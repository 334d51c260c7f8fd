#include "run/jobs/engine_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/checks/engine_models.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "connect/files/reader.hpp"
#include "connect/files/storage.hpp"
#include "duck/convert.hpp"
#include "engines/engine.hpp"
#include "lake/data_files.hpp"
#include "lake/write.hpp"
#include "run/deferral.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kNotShared{"HW0803", "a Spark job's files are missing",
                      "Headwater found other rows in the job's folder than Spark wrote there, so it stored none. A "
                      "folder as `staging`, and then the lake's own folder too, must be one file system with one "
                      "path on every machine of the cluster."};
const Code kInfinite{"HW0804", "an input holds a value that Spark lacks",
                     "Spark has no infinite dates or timestamps, and would take one for a day in a far year."};
const Code kCopied{"HW0805", "an input is copied for Spark",
                   "Spark reads a table's own files where they hold exactly its rows and the cluster can reach them. "
                   "A view, or a table with deleted rows, inlined rows or changed columns, is first copied to "
                   "`staging` by this machine."};

/// A new folder or S3 prefix, which is removed with what it holds unless it is kept.
class Folder {
 public:
  Folder(const duck::Database& database, const std::string& path)
      : connection_(database), storage_(connect::Options{{"root", path}}) {}
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    try {
      if (!is_kept_) storage_.remove_folder(connection_, "");
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what is left is only litter
    }
  }

  [[nodiscard]] const connect::files::Storage& storage() const { return storage_; }

  /// Hadoop leaves a checksum beside each local file, which nothing would ever remove.
  void keep() {
    is_kept_ = true;
    if (storage_.is_remote()) return;
    std::vector<std::filesystem::path> checksums;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(storage_.root())) {
      if (entry.path().extension() == ".crc") checksums.push_back(entry);
    }
    for (const auto& path : checksums) std::filesystem::remove(path);
  }

  std::vector<std::string> files(const std::string& pattern) {
    std::vector<std::string> paths;
    for (const auto& path : storage_.paths(connection_, pattern)) paths.push_back(storage_.locate(path));
    return paths;
  }

 private:
  duck::Connection connection_;
  connect::files::Storage storage_;
  bool is_kept_ = false;
};

class EngineJob {
 public:
  EngineJob(const JobContext& context, const EngineTask& task)
      : context_(context),
        task_(task),
        node_(context.project.nodes[context.node]),
        analysed_(context.analysis.nodes[context.node]),
        engine_(*engines::find_engine(context.project, node_.engine->value)),
        cluster_(engines::open_cluster(context.duck, context.project, node_.engine->value)),
        staging_(std::make_shared<Folder>(context.duck.database(), cluster_.staging + "/" + random_id())) {}

  Extracted run() {
    engines::Job job{.model = node_.name.str()};
    const bool is_direct = translate(job);
    for (const auto& input : job.translation.inputs) {
      job.files.push_back(files_of(input));
      if (!engine_.has_infinite_times()) refuse_infinity(input, job.files.back());
    }
    Columns columns = analysed_.binding->columns;
    if (is_direct) {
      columns.clear();
      for (const auto& assignment : analysed_.assignments) columns.push_back(assignment.to);
      if (const auto* dynamic = std::get_if<project::strategy::Dynamic>(&node_.write.strategy.value))
        job.split_by = find_column(columns, dynamic->column)->name;
    }
    job.names = column_names(columns);
    job.folder = is_direct ? lake::new_file_folder(context_.lake, node_.name) : staging_->storage().locate("output");
    Folder output(context_.duck.database(), job.folder);
    const std::int64_t rows = engine_.submit(cluster_, job, context_.attempt.staging);
    auto files = written_files(output.files(job.split_by ? "*=*/part-*.parquet" : "part-*.parquet"), rows, job.folder);
    if (!files.empty()) output.keep();
    return {.rows = read(files, columns),
            .files = is_direct ? std::optional(files) : std::nullopt,
            .keep_alive = is_direct ? nullptr : staging_};
  }

 private:
  /// A folder as `staging` says that the cluster shares this machine's files.
  [[nodiscard]] bool cluster_reaches(const lake::Lake& lake) const {
    return lake.data_path().starts_with("s3://") || !staging_->storage().is_remote();
  }

  /// True where the job writes the very files that the lake will keep.
  bool translate(engines::Job& job) const {
    duck::Connection scratch(task_.empty_inputs);
    const std::string& timezone = analysis::timezone_of(context_.project, node_);
    if (node_.write.traits().takes_files && cluster_reaches(context_.lake)) {
      try {
        job.translation = engine_.translate(scratch, timezone, task_.script.setup, task_.stored_rows);
        return true;
      } catch (const engines::Unsupported&) {  // NOLINT(bugprone-empty-catch): DuckDB makes that cast, from staging
      }
    }
    try {
      job.translation = engine_.translate(scratch, timezone, task_.script.setup, task_.script.query);
    } catch (const engines::Unsupported& problem) {
      throw Failure(analysis::cannot_run(node_, problem, nullptr));
    }
    return false;
  }

  /// Bounds, so that the files' statistics usually answer.
  void refuse_infinity(const engines::Input& input, const std::vector<std::string>& files) const {
    if (files.empty()) return;
    const Sql table = sql("read_parquet({}, hive_partitioning = false)", connect::files::path_list(files));
    for (const auto& column : input.columns) {
      if (column.type.id != TypeId::Date && !is_timestamp(column.type.id)) continue;
      const Sql found =
          sql("(SELECT 1 FROM {0} WHERE {1} >= CAST('infinity' AS {2}) LIMIT 1) UNION ALL "
              "(SELECT 1 FROM {0} WHERE {1} <= CAST('-infinity' AS {2}) LIMIT 1)",
              table, Identifier{column.name}, column.type);
      if (context_.duck.query(found).rows.empty()) continue;
      throw Failure(kInfinite,
                    fmt::format("{} cannot run on `{}`: `{}` of {} holds infinity", node_.name.str(), cluster_.name,
                                column.name, input.table.str()),
                    {}, "replace it upstream with NULL or a real date");
    }
  }

  std::vector<std::string> files_of(const engines::Input& input) {
    const auto& source = *std::ranges::find(task_.inputs, input.table, &EngineTask::Input::name);
    const Sql table = source.lake->table_at(source.name, source.snapshot);
    if (cluster_reaches(*source.lake)) {
      if (auto files = lake::plain_files(context_.duck, *source.lake, source.name, source.snapshot, input.columns))
        return std::move(*files);
    }
    context_.report(
        note(kCopied, fmt::format("{} reads {} from a copy in staging", node_.name.str(), source.name.str())));
    const connect::files::Storage& storage = staging_->storage();
    if (!storage.is_remote()) std::filesystem::create_directories(storage.root());
    context_.duck.execute(
        sql("COPY (SELECT {} FROM {}) TO {} (FORMAT parquet, PER_THREAD_OUTPUT, FILE_SIZE_BYTES '128MB')",
            input.columns.empty() ? sql("true AS present") : duck::identifiers(column_names(input.columns)), table,
            Literal{storage.locate(input.view)}));
    return staging_->files(input.view + "/*.parquet");
  }

  /// Those of `files` that have rows, which must be all that the engine counted.
  std::vector<std::string> written_files(const std::vector<std::string>& files, std::int64_t rows,
                                         const std::string& folder) const {
    std::vector<std::string> filled;
    std::int64_t found = 0;
    if (!files.empty()) {
      const Sql counts = sql("SELECT file_name, num_rows FROM parquet_file_metadata({}) WHERE num_rows > 0 ORDER BY 1",
                             connect::files::path_list(files));
      for (const auto& file : context_.duck.query(counts).rows) {
        filled.push_back(file.text(0));
        found += file.integer(1);
      }
    }
    if (found == rows) return filled;
    throw Failure(kNotShared,
                  fmt::format("{} wrote {} on `{}`, but {} holds {}", node_.name.str(), count_of(rows, "row"),
                              cluster_.name, folder, found),
                  {}, "use an s3:// URL as `staging`, or mount that folder on every machine");
  }

  /// A HUGEINT comes back as a DECIMAL.
  static Sql read(const std::vector<std::string>& files, const Columns& columns) {
    if (files.empty()) return duck::empty_select(columns);
    const auto typed = [](const Column& column) {
      return sql("CAST({0} AS {1}) AS {0}", Identifier{column.name}, column.type);
    };
    return sql("SELECT {} FROM read_parquet({}, hive_partitioning = false)", duck::join_each(columns, typed),
               connect::files::path_list(files));
  }

  const JobContext& context_;
  const EngineTask& task_;
  const project::Node& node_;
  const analysis::NodeAnalysis& analysed_;
  const engines::Engine& engine_;
  engines::Cluster cluster_;
  std::shared_ptr<Folder> staging_;
};

}  // namespace

EngineTask plan_engine_task(const Context& context, const lake::Lake& lake, NodeId id,
                            const std::optional<lake::Window>& window) {
  duck::Connection connection = lake.connect();
  EngineTask task{empty_inputs(context, id).database(), bare_sql(context, id, window, connection)};
  task.stored_rows = duck::convert_query(task.script.query, context.analysed(id).assignments);
  if (window) task.stored_rows = within(context, id, task.stored_rows, *window, connection);
  const lake::SnapshotId latest =
      connection.integer(sql("SELECT CAST(id AS BIGINT) FROM ducklake_current_snapshot({})", Literal{lake.catalog()}));
  for (const NodeId input : context.analysed(id).inputs) {
    const lake::StoredTable& table = *context.readable(input);
    const bool is_deferred = context.is_deferred(input);
    task.inputs.push_back({table.name, table.columns, is_deferred ? &context.deferral->lake() : &lake,
                           is_deferred ? context.deferral->snapshot() : latest});
    if (!context.traits(input).keeps_history) continue;
    EngineTask::Input current = task.inputs.back();
    current.name = analysis::current_view_name(table.name);
    task.inputs.push_back(std::move(current));
  }
  return task;
}

Extracted run_on_engine(const JobContext& context, const EngineTask& task) { return EngineJob(context, task).run(); }

}  // namespace hw::run
