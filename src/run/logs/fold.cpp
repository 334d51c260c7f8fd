#include "run/logs/fold.hpp"

#include <fmt/core.h>

#include <numeric>

#include "lake/difference.hpp"
#include "lake/row_checks.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;

class EventFolder {
 public:
  EventFolder(duck::Connection& duck, const FoldRequest& request)
      : duck_(duck),
        request_(request),
        table_(request.table),
        events_(request.events.table),
        all_(table_.selection.columns.size()),
        names_(duck::identifiers(column_names(request.columns))) {
    std::iota(all_.begin(), all_.end(), 0);
  }

  Folded fold() {
    Folded folded;
    folded.same_identity = each_identity(
        [&](std::size_t /*part*/, std::size_t column) {
          return sql("b.{0} {1} t.{0}", name(column), table_.has_key ? sql("=") : sql("IS NOT DISTINCT FROM"));
        },
        " AND ");
    table_.has_key ? by_key(folded) : by_value(folded);
    return folded;
  }

 private:
  [[nodiscard]] Identifier name(std::size_t column) const { return {table_.name_of(column)}; }

  template <class Make>
  [[nodiscard]] Sql each_identity(const Make& make, duck::Pattern separator = ", ") const {
    std::vector<Sql> parts;
    for (const std::size_t column : table_.identity) parts.push_back(make(parts.size(), column));
    return duck::join(parts, separator);
  }

  /// An identity before and after its change, and the values after, under the columns' own names.
  [[nodiscard]] Sql before() const {
    return each_identity([&](std::size_t part, std::size_t column) { return sql("o{} AS {}", part, name(column)); });
  }
  [[nodiscard]] Sql after() const {
    return each_identity(
        [&](std::size_t /*part*/, std::size_t column) { return sql("v{} AS {}", column, name(column)); });
  }
  [[nodiscard]] Sql values() const {
    return duck::join_each(all_, [&](std::size_t column) { return sql("v{} AS {}", column, name(column)); });
  }

  Sql keep(std::string_view table, const Sql& query) {
    duck_.execute(sql("CREATE OR REPLACE TEMP TABLE {} AS {}", Identifier{table}, query));
    return sql("temp.main.{}", Identifier{table});
  }

  std::int64_t count(const Sql& rows) { return duck_.integer(sql("SELECT count(*) FROM {}", rows)); }

  [[noreturn]] void refuse() const {
    throw connect::change_log::Unusable(request_.index, "the log has changes that do not fit its rows");
  }

  void reach(Folded& folded, const Sql& touched) {
    folded.touched = sql("FROM {}", touched);
    folded.reached =
        sql("FROM {}",
            keep("(reached)", sql("FROM ({}) b SEMI JOIN {} t ON {}", request_.base, touched, folded.same_identity)));
  }

  /// Each key ends with the row that last came to it, unless that has left again.
  void by_key(Folded& folded) {
    const Sql moves =
        sql("SELECT 2 * n AS \"(n)\", {0} FROM {2} WHERE kind <> 'I' UNION ALL "
            "SELECT 2 * n + 1, {1} FROM {2} WHERE kind <> 'D'",
            before(), after(), events_);
    const Sql keys = keep("(keys)", sql("SELECT * EXCLUDE (\"(n)\"), min(\"(n)\") AS \"(first)\", "
                                        "max(\"(n)\") AS \"(last)\" FROM ({}) GROUP BY ALL",
                                        moves));
    reach(folded, keep("(touched)", request_.parse(sql("FROM {}", keys), table_.identity)));
    // A key was there before just where the first thing to happen was that a row left it.
    if (!request_.may_lack_rows &&
        count(sql("({})", folded.reached)) != count(sql("{} WHERE \"(first)\" % 2 = 0", keys)))
      refuse();

    const Sql last = sql("FROM {} e SEMI JOIN {} k ON 2 * e.n + 1 = k.\"(last)\"", events_, keys);
    Sql rows = sql("SELECT n AS \"(n)\", {} FROM ({})", values(), last);
    std::map<std::size_t, Sql> walks;
    for (const std::size_t column : request_.events.unsent) {
      walks[column] = walk_back(last, column);
      rows =
          sql("SELECT r.* REPLACE (coalesce(r.{0}, w.\"(value)\") AS {0}) FROM ({1}) r LEFT JOIN {2} w USING (\"(n)\")",
              name(column), rows, walks[column]);
    }
    rows = sql("SELECT *, true AS \"(is whole)\" FROM ({})", request_.parse(rows, all_));
    for (const auto& [column, walk] : walks) {
      const Sql origins = request_.parse(sql("FROM {} WHERE \"(state)\" = 'stored'", walk), table_.identity);
      rows =
          sql("SELECT r.* REPLACE (CASE WHEN s.\"(n)\" IS NULL THEN r.{0} ELSE s.{0} END AS {0}, "
              "r.\"(is whole)\" AND (s.\"(n)\" IS NULL OR s.{0} IS NOT NULL) AS \"(is whole)\") FROM ({1}) r LEFT JOIN "
              "(SELECT t.\"(n)\", b.{0} FROM ({2}) t LEFT JOIN ({3}) b ON {4}) s USING (\"(n)\")",
              name(column), rows, origins, folded.reached, folded.same_identity);
    }
    keep(kFreshRows.name, rows);
    if (!walks.empty() && count(sql("({}) WHERE NOT \"(is whole)\"", request_.source.admitted)) > 0) refuse();
    folded.fresh = sql("SELECT {} FROM ({})", names_, request_.source.admitted);
  }

  /// For each of the last changes that lacks a column's value: the value that an earlier change of the same row sent,
  /// or else the key under which the row is stored. Each round follows one change of the key.
  Sql walk_back(const Sql& last, std::size_t column) {
    const std::string walk = fmt::format("(walk {})", column);
    const Sql is_unsent = sql("unchanged[{}] = 'u'", column + 1);
    const Sql is_moved =
        each_identity([](std::size_t part, std::size_t key) { return sql("o{} <> v{}", part, key); }, " OR ");
    const Sql same_key = each_identity(
        [&](std::size_t /*part*/, std::size_t key) { return sql("w.{} = e.v{}", name(key), key); }, " AND ");
    const Sql older_key = each_identity(
        [&](std::size_t part, std::size_t key) { return sql("coalesce(e.o{0}, w.{1}) AS {1}", part, name(key)); });
    const Sql table = keep(walk, sql("SELECT n AS \"(n)\", n AS \"(before)\", 'open' AS \"(state)\", "
                                     "CAST(NULL AS VARCHAR) AS \"(value)\", {} FROM ({}) WHERE {}",
                                     before(), last, is_unsent));
    while (count(sql("{} WHERE \"(state)\" = 'open'", table)) > 0) {
      keep(walk, sql("FROM {0} WHERE \"(state)\" <> 'open' UNION ALL SELECT w.\"(n)\", e.n, "
                     "CASE WHEN e.n IS NULL THEN 'stored' WHEN e.is_unsent THEN 'open' ELSE 'sent' END, e.v{1}, {2} "
                     "FROM (FROM {0} WHERE \"(state)\" = 'open') w ASOF LEFT JOIN (SELECT *, {3} AS is_unsent FROM {4} "
                     "WHERE kind <> 'D' AND (NOT is_unsent OR {5})) e ON {6} AND w.\"(before)\" > e.n",
                     table, column, older_key, is_unsent, events_, is_moved, same_key));
    }
    return table;
  }

  /// Rows are told apart by their values alone, and may repeat.
  void by_value(Folded& folded) {
    const Sql net =
        keep("(net)", sql("SELECT * EXCLUDE ({0}), CAST(sum({0}) AS BIGINT) AS {0} FROM (SELECT -1 AS {0}, {1} "
                          "FROM {3} WHERE kind <> 'I' UNION ALL SELECT 1, {2} FROM {3} WHERE kind <> 'D') "
                          "GROUP BY ALL HAVING sum({0}) <> 0",
                          lake::kSurplus, before(), values(), events_));
    keep(kFreshRows.name, request_.parse(sql("FROM {}", net), all_));
    const auto copies = [&](const Sql& rows, int sign) {
      return sql("SELECT {0} FROM (SELECT *, unnest(range({1} * {2})) FROM ({3}))", names_, lake::kSurplus, sign, rows);
    };
    reach(folded,
          keep("(touched)", sql("SELECT {} FROM ({}) WHERE {} < 0", names_, request_.source.admitted, lake::kSurplus)));
    const Sql gained =
        sql("SELECT {} FROM ({}) UNION ALL {}", names_, folded.reached, copies(request_.source.admitted, 1));
    const Sql left = keep("(left)", lake::difference(copies(request_.source.admitted, -1), gained, request_.columns));
    if (!request_.may_lack_rows && count(sql("{} WHERE {} < 0", left, lake::kSurplus)) > 0) refuse();
    folded.fresh = copies(sql("FROM {}", left), 1);
  }

  duck::Connection& duck_;
  const FoldRequest& request_;
  const connect::change_log::LoggedTable& table_;
  const Sql& events_;
  std::vector<std::size_t> all_;
  Sql names_;
};

}  // namespace

Folded fold_events(duck::Connection& duck, const FoldRequest& request) { return EventFolder(duck, request).fold(); }

}  // namespace hw::run
