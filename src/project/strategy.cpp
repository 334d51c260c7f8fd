#include "project/strategy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "base/moment.hpp"
#include "base/text.hpp"
#include "project/calendar.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

using namespace strategy;

const Code kEarlyStart{"HW1100", "a partitioned table starts too early",
                       "Headwater keeps track of every window since `start`. Hourly windows may start in 1970 or "
                       "later, and others in 1600 or later. An earlier year is most often a slip."};

const Names kGrains = {"hourly", "daily", "weekly", "monthly"};

/// Spells `key=value` options, and leaves out those that are not set.
class Spelling {
 public:
  explicit Spelling(std::string_view start) : text_(start) {}

  Spelling& add(std::string_view key, const Names& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& value = values[i];
      const bool bare = value.find_first_of(" \t\r\n,='\"<>\\") == std::string::npos && !value.starts_with("--");
      text_ += i == 0 ? " " + std::string(key) + "=" : ",";
      text_ += bare ? value : quote(value, '"');
    }
    return *this;
  }
  Spelling& one(std::string_view key, const std::optional<std::string>& value) {
    return value ? add(key, {*value}) : *this;
  }
  Spelling& time(std::string_view key, Duration value) {
    return value == Duration() ? *this : add(key, {format_duration(value)});
  }
  Spelling& reach(const Overlap& overlap, bool reports_late) {
    overlap.number.empty() ? time("overlap", overlap.time) : one("overlap", overlap.number);
    return reports_late ? *this : one("late", "ignore");
  }
  [[nodiscard]] std::string str() const { return text_; }

 private:
  std::string text_;
};

std::string keyed_layout(const Traits& traits, Names key) {
  for (auto& column : key) column = lower(column);
  std::ranges::sort(key);
  return fmt::format("{} key={}", traits.name, join(key, ","));
}

Names with(Names names, const std::optional<std::string>& first) {
  if (first) names.insert(names.begin(), *first);
  return names;
}

std::optional<Word> beside_cursor(const Arguments& arguments, std::string_view key) {
  const Argument* given = arguments.find(key);
  if (given != nullptr && arguments.find("cursor") == nullptr) {
    throw Failure(kConflict, fmt::format("`{}` needs a cursor", key), given->key.span,
                  fmt::format("add `cursor=COLUMN`, or remove `{}`", key));
  }
  return arguments.optional(key);
}

Overlap read_overlap(const Arguments& arguments) {
  constexpr std::size_t kMostDigits = 18;
  const auto overlap = beside_cursor(arguments, "overlap");
  if (!overlap) return {};
  const auto parts = split(overlap->value, '.');
  const auto is_digits = [](const std::string& part) {
    return !part.empty() && part.size() <= kMostDigits && std::ranges::all_of(part, is_digit);
  };
  if (!parts.empty() && parts.size() <= 2 && std::ranges::all_of(parts, is_digits)) return {.number = overlap->value};
  try {
    return {.time = duration_of(*overlap)};
  } catch (Failure& failure) {
    failure.diagnostic.help += "; or for a numeric cursor, a number such as 1000";
    throw;
  }
}

bool read_reports_late(const Arguments& arguments) {
  const auto late = beside_cursor(arguments, "late");
  return !late || choice(*late, "a way to handle late rows", {"report", "ignore"}) == 0;
}

// Strategies without options.

template <class Plain>
  requires std::is_empty_v<Plain>
void read_options(const Arguments& arguments, Plain& /*plain*/) {
  arguments.allow(fmt::format("`{}`", Plain::kTraits.name), {});
}

template <class Plain>
  requires std::is_empty_v<Plain>
StrategyDescription description(const Plain& /*plain*/) {
  const std::string name(Plain::kTraits.name);
  return {.spelling = name, .layout = Plain::kTraits.rows == Rows::Kept ? name : ""};
}

// append

void read_options(const Arguments& arguments, Append& append) {
  arguments.allow("`append`", {"cursor", "key", "overlap", "late"});
  append = {arguments.text("cursor"), arguments.names("key"), read_overlap(arguments), read_reports_late(arguments)};
}

StrategyDescription description(const Append& append) {
  Spelling spelling(Append::kTraits.name);
  spelling.one("cursor", append.cursor).add("key", append.key).reach(append.overlap, append.reports_late);
  // Its key only tells new rows from stored ones, and says nothing of those that are stored.
  return {.spelling = spelling.str(),
          .layout = std::string(Append::kTraits.name),
          .key = append.key,
          .cursor = append.cursor,
          .overlap = append.overlap,
          .reports_late = append.cursor && append.reports_late,
          .accumulates = true,
          .repeats_rows = append.key.empty() && !append.cursor};
}

// merge

void read_options(const Arguments& arguments, Merge& merge) {
  arguments.allow("`merge`", {"key", "cursor", "overlap", "latest_by", "late", "deletes", "deleted_when"});
  merge = {arguments.required_names("key"), arguments.text("cursor"), read_overlap(arguments),
           arguments.text("latest_by"), read_reports_late(arguments)};
  if (const auto deletes = arguments.optional("deletes")) {
    merge.removes_absent = choice(*deletes, "a way to handle deletes", {"remove", "ignore"}) == 0;
  }
  merge.deleted_when = arguments.text("deleted_when");
}

StrategyDescription description(const Merge& merge) {
  Spelling spelling(Merge::kTraits.name);
  spelling.add("key", merge.key).one("cursor", merge.cursor).reach(merge.overlap, merge.reports_late);
  spelling.one("latest_by", merge.latest_by).one("deleted_when", merge.deleted_when);
  if (merge.removes_absent) spelling.one("deletes", "remove");
  return {.spelling = spelling.str(),
          .layout = keyed_layout(Merge::kTraits, merge.key),
          .key = merge.key,
          .cursor = merge.cursor,
          .overlap = merge.overlap,
          .reports_late = merge.cursor && merge.reports_late,
          .other_columns = with(with({}, merge.deleted_when), merge.latest_by),
          .accumulates = !merge.removes_absent,
          .needs_all_keys = merge.removes_absent,
          .drops_versions = merge.latest_by || merge.deleted_when};
}

// scd2

void read_options(const Arguments& arguments, Scd2& scd2) {
  arguments.allow("`scd2`", {"key", "time", "track", "ignore", "deletes"});
  scd2 = {arguments.required_names("key"), arguments.text("time"), arguments.names("track"), arguments.names("ignore")};
  if (!scd2.track.empty() && !scd2.ignore.empty()) {
    throw Failure(kConflict, "`track` and `ignore` cannot both be given", arguments.find("ignore")->key.span,
                  "list either the columns that open a new version, or those that do not");
  }
  if (const auto deletes = arguments.optional("deletes")) {
    scd2.close_deletes = choice(*deletes, "a way to handle deletes", {"close", "ignore"}) == 0;
  }
}

StrategyDescription description(const Scd2& scd2) {
  Spelling spelling(Scd2::kTraits.name);
  spelling.add("key", scd2.key).one("time", scd2.time).add("track", scd2.track).add("ignore", scd2.ignore);
  if (scd2.close_deletes) spelling.one("deletes", "close");
  return {.spelling = spelling.str(),
          .layout = keyed_layout(Scd2::kTraits, scd2.key),
          .key = scd2.key,
          .other_columns = with(scd2.track.empty() ? scd2.ignore : scd2.track, scd2.time),
          .accumulates = !scd2.close_deletes,
          .needs_all_keys = scd2.close_deletes};
}

// @partitioned by time

std::string read_start(const Word& start, Grain grain) {
  const auto kind = moment_kind(start.value);
  if (kind != MomentKind::Date && kind != MomentKind::Timestamp) {
    throw Failure(
        kMalformedOption,
        fmt::format(fmt::runtime(kind ? "`{}` has a time zone of its own" : "`{}` is not a date"), start.value),
        start.span, "write 2026-01-31 or 2026-01-31T08:00, and name any time zone with `tz`");
  }
  const int first_year = grain == Grain::Hourly ? 1970 : 1600;
  if (parse_integer(start.value.substr(0, 4)) < first_year) {
    throw Failure(kEarlyStart, fmt::format("{} windows cannot start before {}", to_string(grain), first_year),
                  start.span, grain == Grain::Hourly ? "correct the year, or partition daily" : "correct the year");
  }
  return replace_all(plain_time(start.value), "T", " ");
}

Windowed read_windowed(const Word& kind, Grain grain, const Arguments& arguments) {
  arguments.allow("`" + kind.value + "`", {"column", "start", "tz", "lookback", "late"});
  if (const auto zone = arguments.optional("tz")) check_time_zone(*zone);
  const auto late = arguments.optional("late");
  return {grain,
          arguments.required("column").value,
          read_start(arguments.required("start"), grain),
          arguments.text("tz").value_or(""),
          arguments.duration("lookback"),
          late && choice(*late, "a way to handle late rows", {"report", "rebuild"}) == 1};
}

StrategyDescription description(const Windowed& windowed) {
  const std::string name = fmt::format("{} {}", Windowed::kTraits.name, to_string(windowed.grain));
  Spelling spelling(name);
  spelling.one("column", windowed.column).one("start", windowed.start).one("tz", windowed.timezone);
  spelling.time("lookback", windowed.lookback);
  if (windowed.rebuilds_late) spelling.one("late", "rebuild");
  return {.spelling = spelling.str(),
          .layout = fmt::format("{} column={} tz={}", name, lower(windowed.column), windowed.timezone),
          .other_columns = {windowed.column}};
}

// @partitioned dynamic

Dynamic read_dynamic(const Arguments& arguments) {
  arguments.allow("`dynamic`", {"column"});
  return {arguments.required("column").value};
}

StrategyDescription description(const Dynamic& dynamic) {
  return {.spelling = Spelling(Dynamic::kTraits.name).one("column", dynamic.column).str(),
          .layout = fmt::format("{} column={}", Dynamic::kTraits.name, lower(dynamic.column)),
          .other_columns = {dynamic.column}};
}

// dbt's own, whose key may change between runs

StrategyDescription applied(const Traits& traits, const Names& key) {
  return {.spelling = Spelling(traits.name).add("key", key).str(),
          .layout = std::string(traits.name),
          .key = key,
          .accumulates = true,
          .drops_versions = true};
}

StrategyDescription description(const strategy::Applied& options) {
  return applied(strategy::Applied::kTraits, options.key);
}

StrategyDescription description(const strategy::Snapshot& options) {
  return applied(strategy::Snapshot::kTraits, options.key);
}

/// `@partitioned` names these two, and `@materialize` every other.
template <class Options>
constexpr bool kIsPartitioned = std::is_same_v<Options, Windowed> || std::is_same_v<Options, Dynamic>;

template <class Each, std::size_t... Index>
void for_each_strategy(const Each& each, std::index_sequence<Index...> /*all*/) {
  (each(std::variant_alternative_t<Index, Strategy>()), ...);
}

template <class Each>
void for_each_strategy(const Each& each) {
  for_each_strategy(each, std::make_index_sequence<std::variant_size_v<Strategy>>());
}

}  // namespace

std::string_view strategy::to_string(Grain grain) { return kGrains.at(static_cast<std::size_t>(grain)); }

Strategy materialize_strategy(const Word& kind, const Arguments& arguments) {
  if (contains_name({"snapshot", "ephemeral", "partitioned"}, kind.value)) {
    throw Failure(kMalformedOption, fmt::format("`{}` is not a write strategy", kind.value), kind.span,
                  "use `incremental` to follow changes, `append` or `merge` to add rows, "
                  "`scd2` for history, `view` to store nothing, or @partitioned");
  }
  Names names;
  Strategy chosen;
  for_each_strategy([&]<class Options>(const Options& defaults) {
    if constexpr (!kIsPartitioned<Options> && !Options::kTraits.applies_rows && !Options::kTraits.follows_log) {
      if (!iequals(kind.value, names.emplace_back(Options::kTraits.name))) return;
      Options options = defaults;
      read_options(arguments, options);
      chosen = std::move(options);
    }
  });
  choice(kind, "a write strategy", names);
  return chosen;
}

Strategy partition_strategy(const Word& kind, const Arguments& arguments) {
  Names kinds = kGrains;
  kinds.emplace_back(Dynamic::kTraits.name);
  const std::size_t chosen = choice(kind, "a kind of partition", kinds);
  if (chosen == kGrains.size()) return read_dynamic(arguments);
  return read_windowed(kind, static_cast<Grain>(chosen), arguments);
}

StrategyDescription describe(const Strategy& strategy) {
  return std::visit([](const auto& options) { return description(options); }, strategy);
}

const Traits& traits_of(const Strategy& strategy) {
  return *std::visit([]<class Options>(const Options& /*options*/) { return &Options::kTraits; }, strategy);
}

const Traits& recorded_traits(std::string_view spelling) {
  const Traits* found = &Table::kTraits;
  for_each_strategy([&]<class Options>(const Options& /*options*/) {
    if (spelling.substr(0, spelling.find(' ')) == Options::kTraits.name) found = &Options::kTraits;
  });
  return *found;
}

Names named_columns(const Strategy& strategy) {
  const StrategyDescription described = describe(strategy);
  Names names = described.key;
  for (const auto& name : with(described.other_columns, described.cursor)) {
    if (!contains_name(names, name)) names.push_back(name);
  }
  return names;
}

}  // namespace hw::project
