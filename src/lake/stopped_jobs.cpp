#include "lake/stopped_jobs.hpp"

namespace hw::lake {

std::optional<StoppedJob> read_stopped_job(Lake& lake, const std::string& sink) {
  try {
    const auto table = lake.connect().query(duck::sql("SELECT id, name, restore_point FROM {} WHERE sink = {}",
                                                      lake.metadata("headwater_stopped_jobs"), duck::Literal{sink}));
    if (!table.rows.empty()) return StoppedJob{table.rows[0].text(0), table.rows[0].text(1), table.rows[0].text(2)};
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.type != "catalog") throw;  // nothing has been recorded yet
  }
  return std::nullopt;
}

void write_stopped_job(Lake& lake, const std::string& sink, const std::optional<StoppedJob>& job) {
  using duck::Literal;
  if (!job && !read_stopped_job(lake, sink)) return;
  const duck::Sql table = lake.metadata("headwater_stopped_jobs");
  const duck::Sql insertion = job ? duck::sql("INSERT INTO {} VALUES ({}, {}, {}, {});", table, Literal{sink},
                                              Literal{job->id}, Literal{job->name}, Literal{job->restore_point})
                                  : duck::Sql();
  lake.connect().execute(duck::sql(
      "CREATE TABLE IF NOT EXISTS {0} (sink VARCHAR, id VARCHAR, name VARCHAR, restore_point VARCHAR); BEGIN; "
      "DELETE FROM {0} WHERE sink = {1}; {2} COMMIT",
      table, Literal{sink}, insertion));
}

}  // namespace hw::lake
