#include <fmt/core.h>

#include "connect/acceptance/checks.hpp"

namespace hw::connect::acceptance {
namespace {

using duck::sql;
using duck::Sql;
using project::SinkMode;

Outcome lacks(SinkMode mode) { return skipped(fmt::format("the connector does not declare `{}`", to_string(mode))); }

/// Two deliveries, with what the sink's mode makes of them.
void expect_two_deliveries(Rig& rig, const project::SinkSpec& sink, const Sql& first, const Sql& second,
                           const std::string& when) {
  rig.deliver({sink, first});
  rig.expect_content(sink, first, when);
  rig.deliver({sink, second});
  rig.expect_content(sink, sink.mode == SinkMode::Replace ? second : both(first, second), when + ", the second time");
}

Sql rows_in_regions(duck::Pattern regions) {
  return sql("SELECT * REPLACE ([{}][1 + id % 6] AS region) FROM ({})", sql(regions), sample_rows(0, 30));
}

void check_native_partitions(Rig& rig, SinkMode mode) {
  auto sink = rig.new_sink(mode);
  sink.partition_by = {"region"};
  expect_two_deliveries(rig, sink, rows_in_regions("'north', 'a/b', 'x=y z', '50%', 'é', NULL"), sample_rows(30, 40),
                        fmt::format("after a partitioned {}", to_string(mode)));
}

/// Folder names cannot always tell these from NULL, or from numbers.
void check_awkward_partitions(Rig& rig) {
  for (const Sql& rows : {rows_in_regions("'', 'a'"), rows_in_regions("'NULL', 'a'"), rows_in_regions("'007', '7'")}) {
    auto sink = rig.new_sink();
    sink.partition_by = {"region"};
    const auto failure = failure_of([&] { rig.deliver({sink, rows}); });
    if (failure && is_misbehaviour(*failure)) throw Failure(*failure);
    if (!failure) rig.expect_content(sink, rows, "with an awkward partition value");
  }
}

}  // namespace

Outcome check_zero_rows(Rig& rig) {
  const Sql none = sample_rows(0, 0);
  for (const auto mode : rig.can().modes) {
    const auto sink = rig.new_sink(mode);
    rig.deliver({sink, none});
    rig.expect_content(sink, none, fmt::format("after a first {} of no rows", to_string(mode)));
    rig.deliver({sink, sample_rows(0, 20)});
    rig.deliver({sink, none});
    rig.expect_content(sink, mode == SinkMode::Replace ? none : sample_rows(0, 20),
                       fmt::format("after a later {} of no rows", to_string(mode)));
  }
  return passed();
}

Outcome check_replace(Rig& rig) {
  if (!rig.has_mode(SinkMode::Replace)) return lacks(SinkMode::Replace);
  expect_two_deliveries(rig, rig.new_sink(SinkMode::Replace), sample_rows(0, 5000), sample_rows(10, 30, 1),
                        "after a replace");
  return passed();
}

Outcome check_append(Rig& rig) {
  if (!rig.has_mode(SinkMode::Append)) return lacks(SinkMode::Append);
  // Equal rows are not repeats of a delivery.
  expect_two_deliveries(rig, rig.new_sink(SinkMode::Append), sample_rows(0, 5000),
                        both(sample_rows(10, 30), sample_rows(10, 12)), "after an append");
  return passed();
}

Outcome check_merge(Rig& rig) {
  if (!rig.has_mode(SinkMode::Merge)) return lacks(SinkMode::Merge);
  const auto keys = [](int first, int end) { return sql("SELECT id FROM ({})", sample_rows(first, end)); };
  auto sink = rig.new_sink(SinkMode::Merge);
  rig.deliver({sink, sample_rows(0, 30)});
  rig.deliver({sink, sample_rows(20, 40, 1), both(keys(0, 10), keys(90, 91))});
  rig.expect_content(sink, both(sample_rows(10, 20), sample_rows(20, 40, 1)), "after a merge");
  rig.deliver({sink, sample_rows(0, 0), keys(20, 40)});
  rig.expect_content(sink, sample_rows(10, 20), "after a merge that only deletes");

  sink = rig.new_sink(SinkMode::Merge);
  sink.key = {"id", "region"};
  rig.deliver({sink, sample_rows(0, 10)});
  rig.deliver({sink, sample_rows(0, 10, 1), sql("SELECT id, region FROM ({})", sample_rows(0, 4))});
  rig.expect_content(sink, both(sample_rows(4, 10), sample_rows(0, 10, 1)), "after a merge on two columns");
  return passed();
}

Outcome check_partitioning(Rig& rig) {
  if (!rig.can().partitioning && !rig.can().calendar_paths) {
    return skipped("the connector declares neither `partitioning` nor `calendar_paths`");
  }
  for (const auto mode : rig.can().modes) {
    if (rig.can().partitioning) check_native_partitions(rig, mode);
    if (!rig.can().calendar_paths) continue;
    auto sink = rig.new_sink(mode);
    sink.entity += "/{yyyy}/{MM}/{dd}";
    sink.partition_by = {"seen_at"};
    expect_two_deliveries(rig, sink, sample_rows(0, 30), sample_rows(30, 31), "in calendar folders");
  }
  if (rig.can().partitioning) check_awkward_partitions(rig);
  return passed();
}

Outcome check_formats(Rig& rig) {
  if (rig.can().formats.empty()) return skipped("the connector declares no formats");
  for (const auto& format : rig.can().formats) {
    auto sink = rig.new_sink();
    sink.format = format;
    expect_two_deliveries(rig, sink, sample_rows(0, 30), sample_rows(30, 40), "as " + format);
  }
  return passed();
}

}  // namespace hw::connect::acceptance
