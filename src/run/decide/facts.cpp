#include "run/decide/facts.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "connect/seed.hpp"
#include "run/jobs/job.hpp"

namespace hw::run {
namespace {

using project::strategy::Windowed;

std::optional<Hash> peek_version(const Context& context, NodeId id, duck::Connection& connection) {
  const project::Node& node = context.node(id);
  try {
    if (node.kind() == "seed") return connect::seed_version(context.project, node);
    if (node.kind() == "source") return peek_source_version(connection, context.project, id, context.continued(id));
  } catch (const Failure&) {
    // Loading it will fail too, and say why.
    throw_if_interrupted();
  }
  return std::nullopt;
}

lake::Window backfill_range(const RunOptions& options, duck::Connection& connection, const std::string& timezone) {
  const auto parse = [&](const char* flag, const std::string& text) {
    if (const auto span = lake::parse_local_time(connection, text, timezone)) return *span;
    throw UsageError(fmt::format("{} takes a date or a time, not `{}`", flag, text),
                     "write 2026-01, 2026-01-31, or '2026-01-31 08:00'");
  };
  return {options.from ? parse("--from", *options.from).start : Instant::min(),
          options.to ? parse("--to", *options.to).end : Instant::max()};
}

/// The files that DuckDB reads for a path: those that it matches as a pattern, or else the one with just that name.
/// It is relative to the current folder, as in the query, so the folder's own name is never taken for a pattern.
std::vector<std::string> matching_files(const std::string& path) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&matches, globfree);
  if (glob(path.c_str(), GLOB_PERIOD, nullptr, &matches) != 0) return {path};
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

}  // namespace

std::optional<Hash> files_version(const Context& context, NodeId id) {
  const fs::path& root = context.project.root;
  Hasher hasher;
  for (const auto& read : context.analysed(id).binding->files) {
    if (read.paths.empty()) return std::nullopt;
    for (const auto& path : read.paths) {
      if (path.find("**") != std::string::npos) return std::nullopt;
      for (const auto& match : matching_files(path)) {
        const fs::path file = root / match;
        if (std::error_code unreachable; !fs::is_regular_file(file, unreachable)) return std::nullopt;
        hasher.add(file.lexically_relative(root).native()).add(hash_file(file));
      }
    }
  }
  return hasher.finish();
}

Facts observe(const Context& context, NodeId id, duck::Connection& connection) {
  if (!context.is_sound(id)) return {};
  Facts facts{{peek_version(context, id, connection), files_version(context, id)}};
  if (const auto* windowed = context.strategy_as<Windowed>(id)) {
    facts.calendar = {lake::list_windows(connection, *windowed, context.time),
                      backfill_range(context.options, connection, windowed->timezone)};
  }
  return facts;
}

void check_backfill_has_windows(const Context& context, duck::Connection& connection) {
  std::string help = "they are for tables that are `@partitioned` by time, and none is selected";
  for (NodeId id = 0; id < context.project.nodes.size(); ++id) {
    const auto* windowed = context.strategy_as<Windowed>(id);
    if (windowed == nullptr || !context.options.selected[id]) continue;
    const lake::Window range = backfill_range(context.options, connection, windowed->timezone);
    const auto windows = lake::list_windows(connection, *windowed, context.time);
    if (std::ranges::any_of(windows, [&](const lake::NamedWindow& named) { return overlap(named.window, range); }))
      return;
    const std::string name = context.node(id).name.str();
    help = windows.empty()
               ? name + " starts in the future"
               : fmt::format("{} has windows from {} to {}", name, windows.front().label, windows.back().label);
  }
  throw UsageError("--from and --to cover no window", help);
}

void check_backfill_range(const RunOptions& options, duck::Connection& connection) {
  const lake::Window range = backfill_range(options, connection, "UTC");
  if (range.start >= range.end)
    throw UsageError("--from is later than --to", "both are inclusive, and --from comes first");
}

}  // namespace hw::run
