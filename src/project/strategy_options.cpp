#include <fmt/core.h>

#include "base/text.hpp"
#include "project/calendar.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

using namespace strategy;

Duration read_overlap(const Arguments& arguments) {
  const Argument* overlap = arguments.find("overlap");
  if (overlap != nullptr && arguments.find("cursor") == nullptr) {
    throw Failure(kConflict, "`overlap` needs a cursor to reach back from", overlap->key.span,
                  "add `cursor=COLUMN`, or remove `overlap`");
  }
  return arguments.duration("overlap");
}

Append read_append(const Arguments& arguments) {
  arguments.allow("`append`", {"cursor", "key", "overlap"});
  return {arguments.text("cursor"), arguments.names("key"), read_overlap(arguments)};
}

Merge read_merge(const Arguments& arguments) {
  arguments.allow("`merge`", {"key", "cursor", "overlap", "latest_by"});
  return {arguments.required_names("key"), arguments.text("cursor"), read_overlap(arguments),
          arguments.text("latest_by")};
}

Scd2 read_scd2(const Arguments& arguments) {
  arguments.allow("`scd2`", {"key", "time", "track", "ignore", "deletes"});
  Scd2 scd2{arguments.required_names("key"), arguments.text("time"), arguments.names("track"),
            arguments.names("ignore")};
  if (!scd2.track.empty() && !scd2.ignore.empty()) {
    throw Failure(kConflict, "`track` and `ignore` cannot both be given", arguments.find("ignore")->key.span,
                  "list either the columns that open a new version, or those that do not");
  }
  if (const auto deletes = arguments.optional("deletes")) {
    scd2.close_deletes = choice(*deletes, "a way to handle deletes", {"close", "ignore"}) == 0;
  }
  return scd2;
}

std::string read_start(const Word& start) {
  const auto kind = moment_kind(start.value);
  if (kind == MomentKind::Date || kind == MomentKind::Timestamp) return replace_all(start.value, "T", " ");
  throw Failure(kMalformedOption,
                fmt::format(fmt::runtime(kind ? "`{}` has a time zone of its own" : "`{}` is not a date"), start.value),
                start.span, "write 2026-01-31 or 2026-01-31T08:00, and name any time zone with `tz`");
}

}  // namespace

Strategy materialize_strategy(const Word& kind, const Arguments& arguments) {
  const std::string name = lower(kind.value);
  if (name == "incremental" || name == "snapshot" || name == "ephemeral" || name == "partitioned") {
    throw Failure(kMalformedOption, fmt::format("`{}` is not a write strategy", kind.value), kind.span,
                  "use `append` or `merge` to add rows, `scd2` for history, `view` to store nothing, or @partitioned");
  }
  choice(kind, "a write strategy", {"table", "view", "append", "merge", "scd2", "manual"});
  if (name == "append") return read_append(arguments);
  if (name == "merge") return read_merge(arguments);
  if (name == "scd2") return read_scd2(arguments);
  arguments.allow("`" + name + "`", {});
  if (name == "view") return View{};
  if (name == "manual") return Manual{};
  return Table{};
}

Strategy partition_strategy(const Word& kind, const Arguments& arguments) {
  const auto grain = choice(kind, "a kind of partition", {"hourly", "daily", "weekly", "monthly", "dynamic"});
  if (iequals(kind.value, "dynamic")) {
    arguments.allow("`dynamic`", {"column"});
    return Dynamic{arguments.required("column").value};
  }
  arguments.allow("`" + kind.value + "`", {"column", "start", "tz", "lookback"});
  if (const auto zone = arguments.optional("tz")) check_time_zone(*zone);
  return Windowed{static_cast<Grain>(grain), arguments.required("column").value,
                  read_start(arguments.required("start")), arguments.text("tz").value_or(""),
                  arguments.duration("lookback")};
}

}  // namespace hw::project
