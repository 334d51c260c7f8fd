#include "lake/late_rows.hpp"

#include <fmt/core.h>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "lake/row_checks.hpp"

namespace hw::lake {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kLeftOut{"HW1504", "rows arrived behind the cursor",
                    "An append or a merge with a cursor writes only the rows from the highest stored value on, less "
                    "its `overlap`. Rows that turn up with an earlier value are left out, so the table differs from "
                    "its query or its source. A wider `overlap` takes them in at the next run, and `late=ignore` "
                    "stops the count."};

/// Among a write's inputs. No assessment has this entry, so it makes no table stale.
constexpr const char* kLeftOutEntry = "(left out)";

}  // namespace

LateRows::LateRows(Lake& lake, const WriteRequest& request, const Cursor& cursor, std::int64_t recent)
    : connection_(lake.connection()),
      request_(request),
      cursor_(cursor),
      recent_(recent),
      table_(lake.table(request.name)),
      given_(sql("(FROM ({}\n) WHERE {})", request.rows, cursor.is_behind())),
      stored_(sql("(FROM {} WHERE {})", table_, cursor.is_behind())) {}

/// Also where no new row is behind the cursor.
bool LateRows::agree_in(const Sql& values) const {
  const auto digest = [&](const Sql& rows) {
    return connection_.query(sql("SELECT count(*), CAST(sum(hash({})) AS VARCHAR) FROM {}", values, rows)).rows.at(0);
  };
  const duck::Row given = digest(given_);
  return given.integer(0) == 0 || given.values == digest(stored_).values;
}

std::optional<LeftOut> LateRows::count(const Sql& late) const {
  const duck::Row found =
      connection_.query(sql("SELECT count(*), CAST(min({}) AS VARCHAR) FROM ({})", cursor_.name(), late)).rows.at(0);
  return found.integer(0) == 0 ? std::nullopt : std::optional(LeftOut{found.integer(0), found.values[1]});
}

/// Rows that the source has deleted hide as many late ones.
std::optional<LeftOut> LateRows::from_source_count() const {
  const std::int64_t late =
      *request_.origin.source_rows - recent_ - connection_.integer(sql("SELECT count(*) FROM {}", stored_));
  return late > 0 ? std::optional(LeftOut{late}) : std::nullopt;
}

std::optional<LeftOut> LateRows::of(const project::strategy::Append& append) const {
  if (!append.reports_late || !cursor_.bound()) return std::nullopt;
  if (request_.origin.source_rows) return from_source_count();
  if (!append.key.empty()) {
    if (agree_in(duck::identifiers(append.key))) return std::nullopt;
    return count(sql("FROM {} n ANTI JOIN {} s ON {}", given_, table_, same_values(append.key, "n", "s")));
  }
  if (!request_.origin.is_loaded) {
    if (agree_in(cursor_.name())) return std::nullopt;
    // A query that still gives all that is stored may give it in another form, since its logic or what it joins has
    // changed. So there only the cursor's values are compared.
    const auto surplus = [&](const Sql& a, const Sql& b) {
      return count(sql("SELECT {0} FROM {1} EXCEPT ALL SELECT {0} FROM {2}", cursor_.name(), a, b));
    };
    if (!surplus(stored_, given_)) return surplus(given_, stored_);
  } else if (agree_in(duck::identifiers(request_.provided))) {
    return std::nullopt;
  }
  return count(unstored_rows(request_, given_, stored_));
}

std::optional<LeftOut> LateRows::of(const project::strategy::Merge& merge) const {
  if (!merge.reports_late || !cursor_.bound()) return std::nullopt;
  if (request_.origin.source_rows) return from_source_count();
  const Sql deletes = merge.deleted_when ? sql("{} IS TRUE", Identifier{*merge.deleted_when}) : sql("false");
  if (agree_in(sql("{}, {}, {}", duck::identifiers(merge.key), cursor_.name(), deletes))) return std::nullopt;

  const Sql same_key = same_values(merge.key, "n", "s");
  const auto after = [&](const Column& column, duck::Pattern a, duck::Pattern b) {
    const Identifier name{column.name};
    return comes_after(column, sql("{}.{}", sql(a), name), sql("{}.{}", sql(b), name));
  };
  const Sql is_newer = after(cursor_.column(), "n", "s");
  Sql matters = sql("({0} OR n.\"(deletes)\" AND n.{1} = s.{1})", is_newer, cursor_.name());
  if (merge.latest_by) {
    matters = sql("{} AND {} IS NOT TRUE", matters, after(*find_column(request_.columns, *merge.latest_by), "s", "n"));
  }
  const Sql given = sql("(SELECT *, {} AS \"(deletes)\" FROM {})", deletes, given_);
  // A key that is absent may have been deleted since.
  const Sql absent =
      sql("FROM {} n ANTI JOIN {} s ON {} ANTI JOIN (FROM ({}\n) WHERE {}) d ON {} AND {} IS NOT TRUE", given, table_,
          same_key, request_.rows, deletes, same_values(merge.key, "n", "d"), after(cursor_.column(), "n", "d"));
  return count(sql("SELECT n.{0} FROM {1} n JOIN {2} s ON {3} WHERE {4} UNION ALL SELECT n.{0} {5}", cursor_.name(),
                   given, table_, same_key, matters, absent));
}

void record_left_out(const LeftOut& left_out, WriteRecord& write) {
  write.fingerprint.inputs[kLeftOutEntry] = std::to_string(left_out.rows);
}

std::optional<LeftOut> recorded_left_out(const StoredTable& table) {
  if (!table.last || !table.last->fingerprint.inputs.contains(kLeftOutEntry)) return std::nullopt;
  return LeftOut{parse_integer(table.last->fingerprint.inputs.at(kLeftOutEntry)).value_or(0)};
}

Diagnostic late_rows_warning(const project::Node& node, const StoredTable& table, const LeftOut& left_out) {
  const std::string name = node.name.str();
  const std::string cursor = project::describe(node.write.strategy.value).cursor.value_or("");
  const bool is_read_once = table.source.state || !table.source.files.empty();
  Diagnostic said = warning(
      kLeftOut,
      fmt::format("{}: {} arrived behind the cursor `{}` and its overlap, and {} left out", name,
                  count_of(left_out.rows, "row"), cursor, left_out.rows == 1 ? "was" : "were"),
      node.write.strategy.span,
      is_read_once ? "this source gives each row once, so remove `cursor` to keep such rows from now on; these can "
                     "still be loaded by a second source on the same input"
      : node.kind() == "source"
          ? "widen `overlap` until it reaches them, and run again; or accept this with `late=ignore`"
          : fmt::format("`headwater restate {}` takes them in, and a wider `overlap` those to come; or accept this "
                        "with `late=ignore`",
                        shell_word(name)));
  if (left_out.earliest) said.notes.push_back("the earliest is at " + *left_out.earliest);
  return said;
}

}  // namespace hw::lake
