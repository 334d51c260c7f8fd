#include "run/deferral.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/writes/view_logic.hpp"
#include "base/hash.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "lake/layout.hpp"
#include "lake/source_states.hpp"
#include "lake/table.hpp"
#include "run/development_tables.hpp"

namespace hw::run {
namespace {

using duck::Identifier;
using duck::sql;

const Code kDeferral{
    "HW0430", "the deferred target cannot be read",
    "`--defer TARGET` reads what is not built here from that target's lake, at one snapshot. `run` pins "
    "the latest. `query`, `test` and `retry` use the snapshot that the last deferred run pinned, so that "
    "they see what it saw, and fail once `vacuum` has expired it."};

/// The snapshot of `target` that the latest deferred write of this lake read.
std::optional<lake::SnapshotId> last_deferred_snapshot(const lake::LakeState& local, const std::string& target) {
  std::optional<lake::SnapshotId> latest;
  for (const auto& [key, table] : local.tables) {
    if (!table.last) continue;
    for (const auto& input : table.last->inputs) {
      if (input.lake == target) latest = std::max(latest, input.snapshot);
    }
  }
  return latest;
}

}  // namespace

Deferral::Deferral(lake::Lake& local, const project::Project& local_project, const project::Project& other_target,
                   std::optional<lake::SnapshotId> snapshot)
    : local_(local) {
  const std::string& name = other_target.settings.target.name;
  if (lake::is_same_lake(local_project, other_target)) {
    throw UsageError(fmt::format("--defer {} names the lake that this command works in", name),
                     "defer to another target");
  }
  try {
    other_ = local.attach_beside(other_target, snapshot);
  } catch (const Failure& failure) {
    if (!snapshot || failure.diagnostic.message.find("No snapshot found") == std::string::npos) throw;
    throw Failure(
        kDeferral,
        fmt::format("snapshot {} of `{}`, which the tables here were built from, has expired", *snapshot, name), {},
        fmt::format("run again with `--defer {}` to pin its latest snapshot", shell_word(name)));
  }
  if (!other_)
    throw Failure(kDeferral, fmt::format("nothing has been built on `{}` yet", name), {}, "run without --defer");
  state_ = lake::read_state(*other_);
}

void Deferral::choose(const std::vector<RelationName>& names) {
  for (const auto& name : names) {
    const lake::StoredTable* table = state_.find(name);
    if (table == nullptr) continue;
    chosen_.insert(table->name);
    if (lake::traits_of(*table).keeps_history) chosen_.insert(lake::current_view_name(table->name));
  }
}

const lake::StoredTable* Deferral::find(const RelationName& name) const {
  return chosen_.contains(name) ? state_.find(name) : nullptr;
}

void Deferral::redirect(const std::vector<std::string>& local_schemas) {
  std::vector<duck::Sql> statements{sql("ATTACH ':memory:' AS _deferred")};
  std::vector<std::string> schemas{"main"};
  for (const auto& name : chosen_) {
    if (!contains_name(schemas, name.schema)) {
      schemas.push_back(name.schema);
      statements.push_back(sql("CREATE SCHEMA _deferred.{}", Identifier{name.schema}));
    }
  }
  local_.connection().execute(sql("{}; BEGIN", duck::join(statements, ";")));
  for (const auto& name : chosen_) {
    local_.connection().execute(sql("CREATE VIEW _deferred.{} AS FROM {}", name, other_->table_at(name, snapshot())));
  }
  local_.connection().execute(sql("COMMIT"));
  // DuckDB tries each catalog that the path lists for a schema, in order.
  std::vector<std::string> path;
  for (const auto& schema : schemas) path.push_back("_deferred." + quote(schema, '"'));
  path.insert(path.begin() + 1, quote(local_.catalog(), '"') + ".main");
  for (const auto& schema : local_schemas) path.push_back(quote(local_.catalog(), '"') + "." + quote(schema, '"'));
  local_.set_search_path(join(path, ","));
}

duck::Redirect Deferral::redirect_in_view() const {
  return [this](const RelationName& name) {
    return chosen_.contains(name) ? std::optional(other_->table_at(name, snapshot())) : std::nullopt;
  };
}

void Deferral::copy_here(const lake::StoredTable& table, lake::Journal& journal, Instant time) {
  const lake::WriteRecord identity = journal.draft(table.name, "replace", time);
  const lake::WriteRecord theirs = table.last.value_or(identity);
  lake::WriteRecord write = identity;
  write.strategy = theirs.strategy;
  write.layout = theirs.layout;
  write.fingerprint = theirs.fingerprint;
  write.founding_columns = theirs.founding_columns;
  write.columns = table.columns;
  write.versions = {random_id()};
  analysis::record_view_logic(analysis::recorded_view_logic(theirs.versions), write.versions);
  write.inputs = {{target(), table.name.str(), snapshot()}};
  write.rows_written = write.rows_total =
      lake::copy_table(local_, other_->table_at(table.name, snapshot()), table.name, table.columns,
                       lake::stored_partition_keys(*other_, table.name, snapshot()), journal.state().find(table.name));
  if (lake::traits_of(table).keeps_history) lake::create_current_view(local_, table.name);
  if (!table.source.files.empty() || table.source.state) lake::record_source_state(local_, write, table.source);
  journal.add(write);
  const auto windows = state_.windows.find(table.name.key());
  if (windows == state_.windows.end()) return;
  for (const auto& window : windows->second) {
    if (window.error) continue;
    write = journal.draft(table.name, "update", window.at);
    write.window = window.window;
    write.fingerprint = window.fingerprint;
    journal.add(write);
  }
}

std::unique_ptr<Deferral> open_deferral(const project::Project& project, lake::Lake& lake, const std::string& target,
                                        std::optional<lake::SnapshotId> snapshot) {
  return std::make_unique<Deferral>(lake, project, project::load_settings(project.root, project.options.on(target)),
                                    snapshot);
}

std::unique_ptr<Deferral> defer_reads(const project::Project& project, lake::Lake& lake, const lake::LakeState& state,
                                      const std::string& target, const std::vector<RelationName>& read,
                                      Diagnostics& warnings) {
  const auto pinned = last_deferred_snapshot(state, target);
  auto deferral = open_deferral(project, lake, target, pinned);
  const lake::LakeState latest = pinned ? lake::read_state(*lake::Lake::open_or_empty(
                                              project::load_settings(project.root, project.options.on(target))))
                                        : deferral->state();
  const OutdatedTables outdated = outdated_tables(project, state, latest, target);
  std::vector<RelationName> theirs;
  for (const auto& [key, table] : deferral->state().tables) {
    const auto here = outdated.find(table.name);
    const bool is_superseded = here != outdated.end() && here->second.is_superseded;
    if ((is_superseded || !state.tables.contains(key)) && !table.columns.empty()) theirs.push_back(table.name);
  }
  deferral->choose(theirs);
  deferral->redirect(schemas_of(state));
  for (const auto& [name, why] : outdated) {
    if (std::ranges::count(read, name) + std::ranges::count(read, lake::current_view_name(name)) == 0) continue;
    const std::string consequence =
        deferral->find(name) != nullptr ? fmt::format(", so it is read from `{}`", target) : "";
    warnings.push_back(outdated_table(name, why, consequence, target));
  }
  return deferral;
}

std::vector<std::string> schemas_of(const lake::LakeState& state) {
  std::vector<std::string> schemas;
  for (const auto& [key, table] : state.tables) {
    if (!contains_name(schemas, table.name.schema)) schemas.push_back(table.name.schema);
  }
  return schemas;
}

}  // namespace hw::run
