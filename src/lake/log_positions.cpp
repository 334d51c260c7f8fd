#include "lake/log_positions.hpp"

#include "base/hash.hpp"

namespace hw::lake {
namespace {

std::string written_mark(const WriteRecord& write) {
  const auto found = write.fingerprint.inputs.find(kLogMark);
  return found == write.fingerprint.inputs.end() ? "" : found->second;
}

}  // namespace

std::string position_key(const WriteRecord& write) {
  return Hasher().add(write.table_id).add(written_mark(write)).finish().hex();
}

std::string latest_mark(const LogPositions& positions, const WriteRecord& write) {
  const auto found = positions.find(position_key(write));
  return found == positions.end() ? written_mark(write) : found->second.mark;
}

LogPositions read_log_positions(const Lake& lake) {
  LogPositions positions;
  try {
    const auto table = lake.connect().query(
        duck::sql("SELECT written, connection, mark FROM {}", lake.metadata("headwater_log_positions")));
    for (const auto& row : table.rows) positions[row.text(0)] = {row.text(1), row.text(2)};
  } catch (const duck::QueryFailure& failure) {
    if (failure.error.type != "catalog") throw;  // nothing has been recorded yet
  }
  return positions;
}

void write_log_positions(Lake& lake, const LogPositions& positions) {
  using duck::Literal;
  const duck::Sql table = lake.metadata("headwater_log_positions");
  const duck::Sql rows = duck::join_each(positions, [](const auto& entry) {
    return duck::sql("({}, {}, {})", Literal{entry.first}, Literal{entry.second.connection},
                     Literal{entry.second.mark});
  });
  lake.connect().execute(
      duck::sql("CREATE TABLE IF NOT EXISTS {0} (written VARCHAR, connection VARCHAR, mark VARCHAR); BEGIN; "
                "DELETE FROM {0}; {1} COMMIT",
                table, positions.empty() ? duck::Sql() : duck::sql("INSERT INTO {} VALUES {};", table, rows)));
}

}  // namespace hw::lake
