#include "lake/found_current.hpp"

namespace hw::lake {

FoundCurrent read_found_current(Lake& lake) {
  FoundCurrent found;
  try {
    const auto table =
        lake.connect_plain().query(duck::sql("SELECT sequence, found_at FROM {}", lake.metadata("headwater_current")));
    for (const auto& row : table.rows) found[row.integer(0)] = Instant(std::chrono::microseconds(row.integer(1)));
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.type != "catalog") throw;  // nothing has been recorded yet
  }
  return found;
}

void write_found_current(Lake& lake, const FoundCurrent& found) {
  const duck::Sql rows = duck::join_each(found, [](const auto& entry) {
    return duck::sql("({}, {})", entry.first, entry.second.time_since_epoch().count());
  });
  lake.connect_plain().execute(
      duck::sql("CREATE TABLE IF NOT EXISTS {0} (sequence BIGINT, found_at BIGINT); BEGIN; DELETE FROM {0}; INSERT "
                "INTO {0} VALUES {1}; COMMIT",
                lake.metadata("headwater_current"), rows));
}

}  // namespace hw::lake
