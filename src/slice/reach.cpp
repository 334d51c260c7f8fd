#include "slice/reach.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace hw::slice {
namespace {

using duck::Identifier;
using duck::Sql;
using duck::sql;
using Rows = std::optional<Sql>;

/// A join with several equalities may be tried several times, at each level.
constexpr std::size_t kMostSteps = 20'000;

/// Of a step's rows: those that came or went, or all that it has or had. More rows than these do no harm.
enum class Which { Changed, All };

Sql select_values(const Expressions& wanted, const std::function<Sql(std::size_t)>& column, const Sql& from) {
  std::vector<Sql> items;
  for (const auto& value : wanted) {
    items.push_back(sql("{} AS {}", write_tolerant_sql(value, column), value_column(items.size())));
  }
  return sql("SELECT {} FROM {}", items.empty() ? sql("true AS c0") : duck::join(items), from);
}

Sql union_of(const std::vector<Sql>& branches) {
  return branches.size() == 1 ? branches[0] : sql("({})", duck::join(branches, ") UNION ALL ("));
}

std::size_t position_in(Expressions& list, const Expression& expression) {
  const auto found = std::ranges::find_if(list, [&](const Expression& item) { return is_same(item, expression); });
  if (found != list.end()) return found - list.begin();
  list.push_back(expression);
  return list.size() - 1;
}

/// What some expressions over a join need of its two sides: the near one, whose rows are known, and the far one.
class JoinNeeds {
 public:
  JoinNeeds(const Step& step, std::size_t near_side, const Expressions& wanted)
      : step_(step), join_(std::get<Join>(step.kind)), near_side_(near_side) {
    for (const auto& value : wanted) {
      rest.push_back(rewritten(value, [&](const Expression& part) { return take(part); }));
    }
  }

  Expressions near;
  Expressions far;
  /// The expressions, over `parts`.
  Expressions rest;
  /// Over `near` as `a`, `far` as `b`, and `sides`, which says which of the two a row has.
  std::vector<Sql> parts;
  bool needs_near_row = false;
  bool needs_far_row = false;

  /// Whether a row of the join can lack the near or the far side, and `rest` would show it.
  [[nodiscard]] bool may_lack_near() const { return join_.keeps[1 - near_side_] && needs_near_row; }
  [[nodiscard]] bool may_lack_far() const { return join_.keeps[near_side_] && needs_far_row; }

 private:
  [[nodiscard]] bool reads(const Expression& part, std::size_t side) const {
    const auto [from, to] = columns_of(step_, side);
    return reads_columns(part, from, to);
  }

  [[nodiscard]] Expression own(const Expression& part, std::size_t side) const {
    return shifted(part, -static_cast<std::ptrdiff_t>(columns_of(step_, side).first));
  }

  /// A part of the far side that equals something on the near side, made from the near side's keys.
  Sql from_keys(const Expression& equal) {
    const Expression over_keys = rewritten(own(equal, near_side_), [&](const Expression& part) {
      const auto is_it = [&](const Equality& equality) { return is_same(equality.sides[near_side_], part); };
      return std::ranges::any_of(join_.equalities, is_it) ? std::optional(column_at(position_in(near, part), part.type))
                                                          : std::nullopt;
    });
    return write_tolerant_sql(over_keys, [](std::size_t key) { return sql("a.{}", value_column(key)); });
  }

  std::optional<Expression> take(const Expression& part) {
    const bool is_near = reads(part, near_side_);
    if (is_near == reads(part, 1 - near_side_)) return std::nullopt;
    const std::size_t side = is_near ? near_side_ : 1 - near_side_;
    // Where its side can be missing, the columns are NULL, and not what is computed from them.
    const bool can_be_missing = join_.keeps[1 - side];
    if (can_be_missing && !is_column(part)) return std::nullopt;
    (is_near ? needs_near_row : needs_far_row) = true;
    Sql value;
    if (is_near) {
      value = sql("a.{}", value_column(position_in(near, own(part, side))));
    } else if (const Expression equal = equated(step_, near_side_, part); !reads(equal, side)) {
      value = from_keys(equal);
    } else {
      value = sql("b.{}", value_column(position_in(far, own(part, side))));
    }
    if (can_be_missing) value = sql("CASE WHEN sides.{} THEN {} END", is_near ? sql("near") : sql("far"), value);
    parts.push_back(sql("({})", value));
    return column_at(parts.size() - 1, part.type);
  }

  const Step& step_;
  const Join& join_;
  std::size_t near_side_;
};

class Reacher {
 public:
  Reacher(Origin origin, const std::vector<InputRows>& inputs, Effort effort)
      : origin_(origin), inputs_(inputs), effort_(effort) {}

  Rows values(const Step& step, const Expressions& wanted, Which which) {
    if (++steps_ > kMostSteps || !std::ranges::all_of(wanted, can_write)) return std::nullopt;
    return std::visit([&](const auto& kind) { return through(step, kind, wanted, which); }, step.kind);
  }

  Reached found;

 private:
  Rows through(const Step& /*step*/, const Input& input, const Expressions& wanted, Which which) {
    const InputRows& rows = inputs_.at(input.origin);
    bool has_all = true;
    const auto column = [&](std::size_t position) {
      has_all = has_all && contains_name(rows.columns, input.columns.at(position));
      found.follows_rows = true;
      return duck::to_sql(Identifier{input.columns.at(position)});
    };
    std::vector<Sql> branches;
    // Each row that the table had, it has still or is among the changes.
    if (which == Which::All) branches.push_back(select_values(wanted, column, rows.table));
    if (which == Which::Changed || rows.changes) {
      branches.push_back(select_values(wanted, column, rows.changes.value_or(Sql())));
    }
    return has_all ? Rows(union_of(branches)) : std::nullopt;
  }

  static Rows through(const Step& /*step*/, const Unchanging& /*rows*/, const Expressions& /*wanted*/,
                      Which /*which*/) {
    return std::nullopt;
  }

  Rows through(const Step& step, const Map& map, const Expressions& wanted, Which which) {
    Expressions below;
    for (const auto& value : wanted) below.push_back(substituted(value, map.columns));
    return values(*step.children[0], below, which);
  }

  Rows through(const Step& step, const Filter& /*filter*/, const Expressions& wanted, Which which) {
    return values(*step.children[0], wanted, which);
  }

  Rows through(const Step& step, const Union& /*all*/, const Expressions& wanted, Which which) {
    std::vector<Sql> branches;
    for (const auto& child : step.children) {
      if (which == Which::Changed && !child->origins.contains(origin_)) continue;
      const Rows rows = values(*child, wanted, which);
      if (!rows) return std::nullopt;
      branches.push_back(*rows);
    }
    return union_of(branches);
  }

  Rows through(const Step& step, const Partition& partition, const Expressions& wanted, Which which) {
    const auto is_constant = [](const Expression& value) { return !reads_columns(value); };
    // An aggregate of no rows is still a row.
    if (which == Which::All && std::ranges::all_of(wanted, is_constant))
      return select_values(wanted, {}, sql("(SELECT 1)"));
    if (which == Which::All) return values(*step.children[0], wanted, which);
    if (!std::ranges::all_of(wanted, [&](const Expression& value) { return follows_from(value, partition.keys); })) {
      return effort_ == Effort::Windows ? rest_of_partition(step, partition, wanted) : std::nullopt;
    }
    return partition.breaks_ties == origin_ ? Sql() : values(*step.children[0], wanted, which);
  }

  /// The rows that share a partition with a changed one, and do not sort before it.
  Rows rest_of_partition(const Step& step, const Partition& partition, const Expressions& wanted) {
    Expressions keys = partition.keys;
    std::erase_if(keys, [](const Expression& key) { return !can_write(key) || !has_exact_equality(key.type); });
    std::vector<Sql> matches{sql("true")};
    std::vector<Sql> summary;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      summary.push_back(value_column(i));
      matches.push_back(sql("a.{} IS NOT DISTINCT FROM b.{}", value_column(wanted.size() + i), value_column(i)));
    }
    summary.push_back(sql("count(*) AS n"));
    if (const auto& sweep = partition.sweep; sweep && can_write(sweep->key)) {
      summary.push_back(sql("{0}({1}) AS first, bool_or({1} IS NULL) AS has_null",
                            sweep->reaches_higher ? sql("min") : sql("max"), value_column(keys.size())));
      matches.push_back(sql("(b.has_null OR {0} IS NULL OR {0} {1} b.first)",
                            sql("a.{}", value_column(wanted.size() + keys.size())),
                            sweep->reaches_higher ? sql(">=") : sql("<=")));
      keys.push_back(sweep->key);
    }
    Expressions all = wanted;
    all.insert(all.end(), keys.begin(), keys.end());
    const Rows changed = values(*step.children[0], keys, Which::Changed);
    const Rows others = changed ? values(*step.children[0], all, Which::All) : std::nullopt;
    if (!others) return std::nullopt;
    std::vector<Sql> kept;
    while (kept.size() < wanted.size()) kept.push_back(value_column(kept.size()));
    return sql("SELECT {} FROM ({}) a SEMI JOIN (SELECT {} FROM ({}) GROUP BY ALL HAVING n > 0) b ON {}",
               duck::join(kept), *others, duck::join(summary), *changed, duck::join(matches, " AND "));
  }

  Rows through(const Step& step, const Join& join, const Expressions& wanted, Which which) {
    const auto reads_left = [&](const Expression& value) { return reads_columns(value, 0, step.children[0]->width); };
    // Every row of a join has a row of a side that it keeps, and of both sides where it keeps neither.
    std::array<bool, 2> starts = join.keeps;
    if (!starts[0] && !starts[1]) starts[std::ranges::any_of(wanted, reads_left) ? 0 : 1] = true;
    std::vector<Sql> branches;
    for (const std::size_t side : {0U, 1U}) {
      if (which == Which::Changed ? !step.children[side]->origins.contains(origin_) : !starts[side]) continue;
      const JoinNeeds needs(step, side, wanted);
      Rows rows = from_side(step, side, needs, join.equalities, which);
      for (std::size_t i = 0; !rows && !needs.far.empty() && join.equalities.size() > 1 && i < join.equalities.size();
           ++i) {
        rows = from_side(step, side, needs, {join.equalities[i]}, which);
      }
      if (!rows) return std::nullopt;
      branches.push_back(*rows);
    }
    return union_of(branches);
  }

  Rows from_side(const Step& step, std::size_t side, JoinNeeds needs, const std::vector<Equality>& equalities,
                 Which which) {
    const Join& join = std::get<Join>(step.kind);
    const bool watches_null = join.notices_null && side == 1 && which == Which::Changed && needs.needs_far_row;
    const bool has_several = watches_null || needs.may_lack_near() || needs.may_lack_far();
    const bool looks_up = !needs.far.empty();
    if (effort_ == Effort::OneValue && has_several) return std::nullopt;
    if (looks_up && (equalities.empty() || effort_ < Effort::Joins)) return std::nullopt;

    std::vector<Sql> matches;
    for (const Equality& equality : equalities) {
      const auto is_it = [&](const Expression& value) { return is_same(value, equality.sides[side]); };
      if (std::ranges::any_of(needs.near, is_it)) found.has_join_key = true;
      if (!looks_up) continue;
      matches.push_back(sql("a.{} {} b.{}", value_column(position_in(needs.near, equality.sides[side])),
                            equality.matches_null || watches_null ? sql("IS NOT DISTINCT FROM") : sql("="),
                            value_column(position_in(needs.far, equality.sides[1 - side]))));
    }
    Rows near = values(*step.children[side], needs.near, which);
    const Rows far = near && looks_up ? values(*step.children[1 - side], needs.far, Which::All) : Rows(Sql());
    if (!near || !far) return std::nullopt;
    // `NULL IN (…)` depends on whether there are any rows, and `x IN (…)` on whether any is NULL.
    if (watches_null) {
      found.unless.push_back(sql("FROM ({}) WHERE c0 IS NULL", *near));
      near = sql("({}) UNION ALL SELECT NULL", *near);
    }

    Sql from = sql("(SELECT {}* FROM ({})) a", looks_up && which == Which::Changed ? sql("DISTINCT ") : Sql(), *near);
    if (looks_up) {
      from = sql("{} {} JOIN ({}) b ON {}", from, join.keeps[side] ? sql("LEFT") : sql("INNER"), *far,
                 duck::join(matches, " AND "));
    }
    from = sql("{}, (VALUES (true, true){}{}) sides(near, far)", from,
               needs.may_lack_near() ? sql(", (false, true)") : Sql(),
               needs.may_lack_far() ? sql(", (true, false)") : Sql());
    return select_values(needs.rest, [&](std::size_t part) { return needs.parts.at(part); }, from);
  }

  Origin origin_;
  const std::vector<InputRows>& inputs_;
  Effort effort_;
  std::size_t steps_ = 0;
};

/// The step nearest to the origin that lets a change reach everything, or else the nearest that might.
void find_obstacles(const Step& step, Origin origin, std::optional<Obstacle>& certain,
                    std::optional<Obstacle>& likely) {
  for (const auto& child : step.children) {
    if (child->origins.contains(origin)) find_obstacles(*child, origin, certain, likely);
  }
  if (const auto* partition = std::get_if<Partition>(&step.kind)) {
    auto& found = partition->keys.empty() ? certain : likely;
    if (!found) found = partition->obstacle;
  } else if (const auto* join = std::get_if<Join>(&step.kind);
             join != nullptr && join->equalities.empty() && !certain) {
    certain = {"a join or a subquery with no equality to follow", "join"};
  }
}

}  // namespace

Sql value_column(std::size_t position) { return sql("c{}", position); }

std::optional<Reached> reach(const Step& root, Origin origin, const Expressions& wanted,
                             const std::vector<InputRows>& inputs, Effort effort) {
  Reacher reacher(origin, inputs, effort);
  const Rows rows = reacher.values(root, wanted, Which::Changed);
  if (!rows) return std::nullopt;
  reacher.found.values = *rows;
  return std::move(reacher.found);
}

Obstacle obstacle_to(const Step& root, Origin origin) {
  std::optional<Obstacle> certain;
  std::optional<Obstacle> likely;
  find_obstacles(root, origin, certain, likely);
  return certain.value_or(likely.value_or(Obstacle{
      "a result with no whole number, decimal, text, date or time that is copied or simply computed from the input",
      "select"}));
}

}  // namespace hw::slice
