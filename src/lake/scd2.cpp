#include <fmt/core.h>

#include "lake/row_checks.hpp"
#include "lake/strategies.hpp"
#include "lake/table.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kHistoryTime{
    "HW0412", "a row's time does not fit its history",
    "scd2 opens a version at the row's `time=`, and never changes the versions before it. A row with "
    "no time, or a changed row that is older than the current version, has no place in that history. "
    "Nothing was written."};

class History {
 public:
  History(Lake& lake, const WriteRequest& request, const project::strategy::Scd2& scd2, Instant run_time)
      : lake_(lake),
        request_(request),
        scd2_(scd2),
        table_(lake.table(request.name)),
        same_key_(same_values(scd2.key, "n", "s")),
        run_time_(sql("CAST({} AS TIMESTAMPTZ)", duck::Literal{format_instant(run_time)})) {}

  std::int64_t write() {
    StagedRows fresh(lake_.connection(), request_.rows);
    refuse_repeated_keys(lake_.connection(), fresh.table(), scd2_.key,
                         "name a `key=` that is unique, or correct the repeats where they arise");
    refuse_missing_times(fresh.table());
    StagedRows opened(lake_.connection(), new_versions(fresh.table()));
    refuse_late_rows(opened.table());

    std::int64_t written = 0;
    if (request_.continues() && scd2_.close_deletes) written += close_deleted(fresh.table());
    if (request_.continues() && opened.count() > 0) {
      lake_.connection().execute(
          sql("UPDATE {} s SET valid_to = n.valid_from, is_current = false FROM {} n WHERE s.is_current AND {}", table_,
              opened.table(), same_key_));
    }
    written += insert_rows(
        lake_, request_.name,
        sql("SELECT {}, valid_from, true AS is_current FROM {}", duck::identifiers(request_.provided), opened.table()));
    opened.drop();
    fresh.drop();
    return written;
  }

 private:
  [[nodiscard]] std::vector<std::string> tracked() const {
    if (!scd2_.track.empty()) return scd2_.track;
    return without(without(without(request_.provided, scd2_.key), scd2_.ignore), {scd2_.time.value_or("")});
  }

  /// The run's time, but late enough that no version is empty.
  [[nodiscard]] Sql after(const Sql& time) const {
    return sql("greatest({}, {} + to_microseconds(1))", run_time_, time);
  }

  /// The new rows whose key is unknown, closed or changed, each with its `valid_from`. Where the row's own time is no
  /// later than what is stored, as when a deleted row comes back as it was, the version opens when that was seen.
  [[nodiscard]] Sql new_versions(const Sql& fresh) const {
    const Sql latest = sql("(FROM {} QUALIFY row_number() OVER (PARTITION BY {} ORDER BY valid_from DESC) = 1)", table_,
                           duck::identifiers(scd2_.key));
    const Sql own_time = scd2_.time ? sql("CAST(n.{} AS TIMESTAMPTZ)", Identifier{*scd2_.time}) : run_time_;
    const Sql is_late = scd2_.time ? sql("s.is_current AND n.{0} < s.{0}", Identifier{*scd2_.time}) : sql("false");
    return sql(
        "SELECT n.*, CASE WHEN s.valid_from IS NULL OR ({0} > s.valid_from AND {0} >= coalesce(s.valid_to, {0})) THEN "
        "{0} "
        "ELSE greatest({1}, s.valid_to) END AS valid_from, {2} AS \"(late)\" "
        "FROM {3} n LEFT JOIN {4} s ON {5} WHERE s.is_current IS NOT TRUE OR NOT {6}",
        own_time, after(sql("s.valid_from")), is_late, fresh, latest, same_key_, same_values(tracked(), "n", "s"));
  }

  void refuse_missing_times(const Sql& fresh) {
    if (!scd2_.time) return;
    refuse_rows(lake_.connection(), sql("FROM {} WHERE {} IS NULL", fresh, Identifier{*scd2_.time}),
                error(kHistoryTime, fmt::format("the time `{}` is NULL in {{}}", *scd2_.time), {},
                      "give them a value: with COALESCE in a model, or at the source"));
  }

  void refuse_late_rows(const Sql& opened) {
    if (!scd2_.time) return;
    refuse_rows(lake_.connection(),
                sql("SELECT {} FROM {} WHERE \"(late)\"", duck::identifiers(request_.provided), opened),
                error(kHistoryTime, fmt::format("`{}` is earlier than the current version's in {{}}", *scd2_.time), {},
                      "correct their time, or keep the late rows in another table and leave them out of this one"),
                "changed row");
  }

  std::int64_t close_deleted(const Sql& fresh) {
    return lake_.connection().integer(
        sql("UPDATE {} s SET valid_to = {}, is_current = false WHERE s.is_current AND NOT EXISTS (FROM {} n WHERE {})",
            table_, after(sql("s.valid_from")), fresh, same_key_));
  }

  Lake& lake_;
  const WriteRequest& request_;
  const project::strategy::Scd2& scd2_;
  Sql table_;
  Sql same_key_;
  Sql run_time_;
};

}  // namespace

std::int64_t track_history(Lake& lake, const WriteRequest& request, const project::strategy::Scd2& scd2,
                           Instant run_time) {
  if (!request.continues()) create_current_view(lake, request.name);
  return History(lake, request, scd2, run_time).write();
}

}  // namespace hw::lake
