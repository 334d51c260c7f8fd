#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <stop_token>
#include <thread>

#include "base/interrupt.hpp"
#include "connect/acceptance/checks.hpp"

namespace hw::connect::acceptance {
namespace {

using duck::sql;
using duck::Sql;
using project::SinkMode;

/// Long enough for a connector to take the first rows.
constexpr std::chrono::milliseconds kBeforeCancelling{700};

/// The schema can be read, and the rows cannot.
fs::path damaged_copy(const fs::path& file) {
  std::string bytes = read_file(file);
  std::ranges::fill(bytes.begin() + 4, bytes.begin() + 64, '\xFF');
  auto copy = file.parent_path() / "damaged.parquet";
  write_file(copy, bytes);
  return copy;
}

/// Whoever opens it waits for ever.
fs::path endless_file(const fs::path& file) {
  auto pipe = file.parent_path() / "endless.parquet";
  if (mkfifo(pipe.c_str(), S_IRUSR | S_IWUSR) != 0) fail("cannot make a named pipe in " + file.parent_path().string());
  return pipe;
}

/// Shortly after its first sign of progress. A connector need not give one, so that is awaited only so long.
Cancel cancel_soon() {
  constexpr double kLongestWait = 10;
  return [waiting = Stopwatch(), since = std::optional<Stopwatch>()](bool progressed) mutable {
    if (!since && !progressed && waiting.seconds() < kLongestWait) return false;
    if (!since) since.emplace();
    return std::chrono::duration<double>(since->seconds()) > kBeforeCancelling;
  };
}

/// Whether the write failed.
bool write_with(Rig& rig, const Delivery& delivery, ProcessConnector::Interference interference) {
  if (auto* process = rig.process()) process->interfere(std::move(interference));
  const bool failed = failure_of([&] { rig.deliver(delivery); }).has_value();
  if (auto* process = rig.process()) process->interfere({});
  return failed;
}

/// A built-in connector runs the query itself, so the fault is in that. A process finds it in its second file.
void abort_write(Rig& rig, Delivery delivery) {
  if (rig.process() == nullptr) {
    delivery.rows = both(delivery.rows, sql("SELECT * REPLACE (CASE WHEN id < 29999 THEN id ELSE error('aborted') END "
                                            "AS id) FROM ({})",
                                            sample_rows(20'000, 30'000)));
  }
  if (!write_with(rig, delivery, {.add_file = damaged_copy}))
    fail("it reported success for rows that it could not read");
}

void cancel_write(Rig& rig, Delivery delivery) {
  std::jthread canceller;
  if (rig.process() == nullptr) {
    // A long search that finds nothing.
    delivery.rows = both(delivery.rows, sql("FROM ({}) WHERE id IN (FROM range(1, 5000000000) WHERE hash(range) = 1)",
                                            sample_rows(0, 1)));
    canceller = std::jthread([&duck = rig.duck()](const std::stop_token& stop) {
      std::this_thread::sleep_for(kBeforeCancelling);
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(200))) duck.interrupt();
    });
  }
  if (!write_with(rig, delivery, {.add_file = endless_file, .cancel = cancel_soon()})) {
    fail("it reported success for a write that was cancelled");
  }
}

/// After `disturb`, nothing of the delivery may show, and another attempt at it must work.
void expect_nothing_left(Rig& rig, SinkMode mode, void (*disturb)(Rig&, Delivery), const char* how) {
  const auto sink = rig.new_sink(mode);
  const Sql before = sample_rows(0, 20);
  Delivery delivery{sink, sample_rows(20, 3000)};
  if (mode == SinkMode::Merge) delivery.deleted_keys = sql("SELECT id FROM ({})", before);
  rig.deliver({sink, before});
  disturb(rig, delivery);
  rig.expect_content(sink, before, fmt::format("after {} {}", how, to_string(mode)));
  ++delivery.attempt;
  rig.deliver(delivery);
  rig.expect_content(sink, mode == SinkMode::Append ? both(before, delivery.rows) : delivery.rows,
                     fmt::format("after {} {} was tried again", how, to_string(mode)));
}

void expect_no_first_write(Rig& rig) {
  const auto sink = rig.new_sink();
  abort_write(rig, {sink, sample_rows(0, 3000)});
  const Origin origin = rig.origin_of(sink, rig.duck().describe(sample_rows(0, 0)));
  if (!rig.reads_back() || failure_of([&] { rig.describe(origin); })) return;
  rig.expect_content(sink, sample_rows(0, 0), "after a first write that failed");
}

/// As when a commit succeeded and its reply was lost.
void repeat(Rig& rig, Delivery& delivery) {
  rig.disconnect();
  ++delivery.attempt;
  rig.deliver(delivery);
}

}  // namespace

Outcome check_abort(Rig& rig) {
  expect_no_first_write(rig);
  for (const auto mode : rig.can().modes) expect_nothing_left(rig, mode, abort_write, "a failed");
  return passed();
}

Outcome check_repeat(Rig& rig) {
  auto modes = rig.can().modes;
  if (!rig.can().exactly_once) std::erase(modes, SinkMode::Append);
  if (modes.empty()) return skipped("the connector only appends, and does not declare `exactly_once`");
  for (const auto mode : modes) {
    Delivery first{rig.new_sink(mode), sample_rows(0, 20)};
    rig.deliver(first);
    repeat(rig, first);
    rig.expect_content(first.sink, first.rows, fmt::format("after a repeated {}", to_string(mode)));
    if (mode != SinkMode::Append) continue;
    rig.deliver({first.sink, first.rows});
    repeat(rig, first);
    rig.expect_content(first.sink, both(first.rows, first.rows), "after a second append, and a repeat of the first");
  }
  return passed(modes == rig.can().modes ? "" : "but for append: the connector does not declare `exactly_once`");
}

Outcome check_cancellation(Rig& rig) {
  if (!rig.can().modes.empty()) {
    expect_nothing_left(rig, rig.can().modes.front(), cancel_write, "a cancelled");
    return passed(rig.reads_back() ? "" : "no rows were compared: see --read-with");
  }
  if (rig.process() == nullptr) return skipped("a built-in source is a query, which DuckDB cancels");
  const Origin origin = rig.specimen();
  const Sql before = rig.keep(rig.read(origin).rows);
  rig.process()->interfere({.cancel = [](bool /*progressed*/) { return true; }});
  failure_of([&] { rig.read(origin); });
  rig.disconnect();
  rig.expect_same(rig.read(origin).rows, before, "after a cancelled read");
  return passed();
}

Outcome check_staged_files(Rig& rig) {
  if (!rig.can().modes.empty()) {
    const auto sink = rig.new_sink();
    const auto file = rig.attempt().staging / "given.parquet";
    const duck::Literal path{file.native()};
    rig.duck().execute(sql("COPY ({}) TO {}", sample_rows(0, 50), path));
    rig.deliver({sink, sql("FROM read_parquet({})", path)});
    fs::remove(file);
    rig.disconnect();
    rig.expect_content(sink, sample_rows(0, 50), "once the staged files of an acknowledged write were removed");
  }
  if (!rig.can().source) return passed(rig.reads_back() ? "" : "no rows were compared: see --read-with");
  const Origin origin = rig.specimen();
  const Scan scan = rig.read(origin);
  const Sql handed_over = rig.keep(scan.rows);
  if (rig.specimen_is_scratch()) rig.read(rig.specimen());
  rig.disconnect();
  rig.expect_same(scan.rows, handed_over, "in the files of an answered read, once the connector had closed");
  return passed();
}

}  // namespace hw::connect::acceptance
