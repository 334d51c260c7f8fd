#include "diff/data.hpp"

#include <algorithm>
#include <variant>

#include "base/text.hpp"

namespace hw::diff {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;
using Names = std::vector<std::string>;

constexpr int kSamples = 3;

/// An scd2 table's times depend on when each target ran, so only its current rows are comparable.
TableSide comparable_rows(const project::Node& node, TableSide side) {
  if (node.write.traits().keeps_history && find_column(side.columns, "is_current") != nullptr) {
    side.table = sql("(FROM {} WHERE is_current)", side.table);
    std::erase_if(side.columns, [](const Column& column) {
      return contains_name({"valid_from", "valid_to", "is_current"}, column.name);
    });
  }
  return side;
}

std::vector<PartChange> schema_changes(const Columns& before, const Columns& after) {
  std::vector<PartChange> changes;
  for (const auto& column : after) {
    const Column* old = find_column(before, column.name);
    if (old == nullptr) {
      changes.push_back({column.name, Change::Added, {}, to_string(column.type)});
    } else if (old->type != column.type) {
      changes.push_back({column.name, Change::Retyped, to_string(old->type), to_string(column.type)});
    }
  }
  for (const auto& column : before) {
    if (find_column(after, column.name) == nullptr)
      changes.push_back({column.name, Change::Removed, to_string(column.type), {}});
  }
  return changes;
}

/// A value in a form that compares exactly with the other side's, and never fails to.
Sql comparable_value(const Column& column, const Type& other) {
  const Type& type = column.type;
  const Identifier name{column.name};
  if (type == other || holds_every_value(other, type)) return to_sql(name);
  if (holds_every_value(type, other)) return sql("CAST({} AS {})", name, other);
  if (is_numeric(type.id) && is_numeric(other.id)) {
    return sql(R"(regexp_replace(CAST({} AS VARCHAR), '\.0*$|(\.\d*?)0+$', '\1'))", name);
  }
  const bool instants =
      (type.id == TypeId::Date && is_timestamp(other.id)) || (is_timestamp(type.id) && other.id == TypeId::Date);
  return instants ? to_sql(name) : sql("CAST({} AS VARCHAR)", name);
}

class Comparison {
 public:
  Comparison(duck::Connection& duck, const TableSide& before, const TableSide& after, DataDifference& result)
      : duck_(duck), result_(result), before_(shared_columns(before, after)), after_(shared_columns(after, before)) {}

  /// The first candidate that both sides have and that identifies their rows.
  void choose_key(const std::vector<Names>& candidates) {
    for (const auto& key : candidates) {
      const auto shared = [&](const std::string& name) { return contains_name(result_.compared, name); };
      const auto repeats = [&](const Sql& rows) {
        return duck_.integer(
                   sql("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1 LIMIT 1", rows, duck::identifiers(key))) > 0;
      };
      if (key.empty() || !std::ranges::all_of(key, shared) || repeats(before_) || repeats(after_)) continue;
      result_.key = key;
      return;
    }
  }

  void by_whole_rows() {
    const Sql added = sql("FROM {} EXCEPT ALL FROM {}", after_, before_);
    result_.added = duck_.integer(sql("SELECT count(*) FROM ({})", added));
    result_.removed = *result_.rows_before - (result_.rows_after - result_.added);
    if (result_.added > 0) result_.added_samples = samples(added);
    if (result_.removed > 0) result_.removed_samples = samples(sql("FROM {} EXCEPT ALL FROM {}", before_, after_));
  }

  void by_key() {
    const Sql same_key = duck::join_each(
        result_.key, [](const auto& name) { return sql("a.{0} IS NOT DISTINCT FROM b.{0}", Identifier{name}); },
        " AND ");
    const Sql pairs = sql("{} AS a JOIN {} AS b ON {}", after_, before_, same_key);
    const auto count = [](const Sql& condition) { return sql("count(*) FILTER ({})", condition); };
    const auto counts =
        duck_
            .query(sql("SELECT {}, count(*), {} FROM {}",
                       duck::join_each(result_.compared, [&](const auto& name) { return count(differs(name)); }),
                       count(duck::join_each(result_.compared, differs, " OR ")), pairs))
            .rows.at(0);
    const std::size_t width = result_.compared.size();
    result_.added = result_.rows_after - counts.integer(width);
    result_.removed = *result_.rows_before - counts.integer(width);
    result_.changed = counts.integer(width + 1);
    for (std::size_t i = 0; i < width; ++i) {
      if (counts.integer(i) > 0)
        result_.columns.push_back(column_difference(result_.compared[i], counts.integer(i), pairs));
    }
    const auto only_in = [&](const Sql& rows, const Sql& others) {
      return samples(sql("SELECT a.* FROM {} AS a ANTI JOIN {} AS b ON {}", rows, others, same_key));
    };
    if (result_.added > 0) result_.added_samples = only_in(after_, before_);
    if (result_.removed > 0) result_.removed_samples = only_in(before_, after_);
  }

 private:
  static Sql differs(const std::string& name) { return sql("a.{0} IS DISTINCT FROM b.{0}", Identifier{name}); }

  [[nodiscard]] Sql shared_columns(const TableSide& side, const TableSide& other) const {
    return sql("(SELECT {} FROM {})",
               duck::join_each(result_.compared,
                               [&](const std::string& name) {
                                 return sql("{} AS {}",
                                            comparable_value(*find_column(side.columns, name),
                                                             find_column(other.columns, name)->type),
                                            Identifier{name});
                               }),
               side.table);
  }

  std::vector<Values> samples(const Sql& query) {
    std::vector<Values> rows;
    for (auto& row : duck_.query(duck::as_text(sql("FROM ({}) ORDER BY ALL LIMIT {}", query, kSamples))).rows) {
      rows.push_back(std::move(row.values));
    }
    return rows;
  }

  ColumnDifference column_difference(const std::string& name, std::int64_t rows, const Sql& pairs) {
    ColumnDifference difference{name, rows};
    const Sql key = duck::join_each(result_.key, [](const auto& part) { return sql("a.{}", Identifier{part}); });
    for (auto& values :
         samples(sql("SELECT {0}, b.{1}, a.{1} FROM {2} WHERE {3}", key, Identifier{name}, pairs, differs(name)))) {
      const auto key_end = values.end() - 2;
      difference.samples.push_back({Values(values.begin(), key_end), key_end[0], key_end[1]});
    }
    return difference;
  }

  duck::Connection& duck_;
  DataDifference& result_;
  Sql before_;
  Sql after_;
};

std::vector<Names> candidate_keys(const project::Node& node) {
  std::vector<Names> keys{project::describe(node.write.strategy.value).key};
  for (const auto& test : node.tests) {
    if (const auto* unique = std::get_if<project::test::Unique>(&test.kind)) keys.push_back(unique->columns);
  }
  return keys;
}

}  // namespace

DataDifference compare_data(duck::Connection& duck, const project::Node& node, const std::optional<TableSide>& before,
                            const TableSide& after) {
  const auto count = [&](const TableSide& side) { return duck.integer(sql("SELECT count(*) FROM {}", side.table)); };
  const TableSide here = comparable_rows(node, after);
  DataDifference result{.name = node.name.str(), .rows_after = count(here)};
  result.added = result.rows_after;
  if (!before) return result;

  const TableSide there = comparable_rows(node, *before);
  result.rows_before = count(there);
  result.removed = *result.rows_before;
  result.schema = schema_changes(there.columns, here.columns);
  for (const auto& column : here.columns) {
    if (find_column(there.columns, column.name) != nullptr) result.compared.push_back(column.name);
  }
  if (result.compared.empty()) return result;

  Comparison comparison(duck, there, here, result);
  comparison.choose_key(candidate_keys(node));
  if (result.key.empty()) {
    comparison.by_whole_rows();
  } else {
    comparison.by_key();
  }
  return result;
}

}  // namespace hw::diff
