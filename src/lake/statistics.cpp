#include "lake/statistics.hpp"

namespace hw::lake {

void drop_unbounded_statistics(Lake& lake) {
  const duck::Sql unbounded =
      duck::sql("FROM {} WHERE (min_value IS NULL OR max_value IS NULL) AND extra_stats IS NULL",
                lake.metadata("ducklake_table_column_stats"));
  if (lake.connection().integer(duck::sql("SELECT count(*) {}", unbounded)) > 0)
    lake.connection().execute(duck::sql("DELETE {}", unbounded));
}

void drop_narrow_statistics(Lake& lake) {
  // Bounds are stored as text. Two numbers that a DOUBLE cannot tell apart count as wrong, which costs only speed.
  const duck::Sql narrow = duck::sql(
      "SELECT DISTINCT table_id, column_id FROM {0} t JOIN {1} f USING (table_id, column_id) "
      "JOIN (SELECT table_id, column_id, column_type FROM {2} WHERE end_snapshot IS NULL) USING (table_id, column_id) "
      "SEMI JOIN (FROM {3} WHERE end_snapshot IS NULL) USING (data_file_id) "
      "WHERE CASE WHEN regexp_matches(column_type, '^(u?int[0-9]|float|decimal)') THEN "
      "(f.min_value <> t.min_value AND TRY_CAST(f.min_value AS DOUBLE) <= TRY_CAST(t.min_value AS DOUBLE)) OR "
      "(f.max_value <> t.max_value AND TRY_CAST(f.max_value AS DOUBLE) >= TRY_CAST(t.max_value AS DOUBLE)) "
      "ELSE f.min_value < t.min_value OR f.max_value > t.max_value END",
      lake.metadata("ducklake_table_column_stats"), lake.metadata("ducklake_file_column_stats"),
      lake.metadata("ducklake_column"), lake.metadata("ducklake_data_file"));
  for (const auto& row : lake.connection().query(narrow).rows) {
    lake.connection().execute(duck::sql("DELETE FROM {} WHERE table_id = {} AND column_id = {}",
                                        lake.metadata("ducklake_table_column_stats"), row.integer(0), row.integer(1)));
  }
}

}  // namespace hw::lake
