#include "run/jobs/staged_rows.hpp"

namespace hw::run {

duck::Sql stage_rows(const JobContext& job, const duck::Sql& rows, const Columns& columns) {
  const std::string path = (job.attempt.staging / (random_id() + ".parquet")).string();
  job.duck.execute(duck::sql("COPY ({}) TO {} (FORMAT parquet)", rows, duck::Literal{path}));
  const auto typed = [](const Column& column) {
    return duck::sql("CAST({0} AS {1}) AS {0}", duck::Identifier{column.name}, column.type);
  };
  return duck::sql("SELECT {} FROM read_parquet({}, hive_partitioning := false)", duck::join_each(columns, typed),
                   duck::Literal{path});
}

lake::Edit stage_edit(const JobContext& job, const lake::Edit& edit, const Columns& columns) {
  Columns with_rowid = columns;
  with_rowid.push_back({"rowid", {TypeId::BigInt}});
  return {stage_rows(job, edit.removed, with_rowid), stage_rows(job, edit.added, columns)};
}

}  // namespace hw::run
