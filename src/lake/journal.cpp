#include "lake/journal.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"
#include "lake/table.hpp"
#include "project/strategy.hpp"

namespace hw::lake {

std::string new_run_id() {
  std::string time = format_instant(now()).substr(0, 19);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  return time + "-" + random_id().substr(0, 8);
}

Journal::Journal(Lake* lake, LakeState state, std::string run_id)
    : lake_(lake), state_(std::move(state)), run_id_(std::move(run_id)) {}

const StoredTable* Journal::committed(const RelationName& name) const {
  const auto saved = undo_.find(name.key());
  if (saved == undo_.end()) return state_.find(name);
  return saved->second.table ? &*saved->second.table : nullptr;
}

bool Journal::has_passed(const std::string& test, const std::string& fingerprint) const {
  for (const auto* passed : {&entries_.passed_tests, &state_.passed_tests}) {
    if (const auto found = passed->find(test); found != passed->end()) return found->second == fingerprint;
  }
  return false;
}

void Journal::begin() {
  if (lake_ != nullptr && !lake_->in_transaction()) lake_->begin();
}

void Journal::need_schema(const std::string& schema) {
  begin();
  if (contains_name(schemas_, schema)) return;
  create_schema(*lake_, schema);
  schemas_.push_back(schema);
}

WriteRecord Journal::draft(const RelationName& name, std::string operation, Instant time) {
  begin();
  const StoredTable* stored = state_.find(name);
  WriteRecord write = stored != nullptr && stored->last ? *stored->last : WriteRecord{.table_id = random_id()};
  if (stored != nullptr) write.columns = stored->columns;
  if (stored != nullptr && !stored->last) write.founding_columns = column_names(stored->columns);
  if (stored != nullptr && stored->changed_outside) {
    write.versions = {random_id()};
    write.fingerprint.options.clear();
    write.rows_total.reset();
  }
  write.sequence = ++state_.last_sequence;
  write.name = name;
  write.operation = std::move(operation);
  write.run_id = run_id_;
  write.written_at = time;
  write.snapshot = write.rows_written = write.restored_sequence = std::nullopt;
  write.window.reset();
  write.renamed_from.reset();
  if (lake_ != nullptr) {
    write.commit_id = lake_->commit_id();
    write.base_snapshot = lake_->base_snapshot();
  }
  return write;
}

void Journal::save(const std::string& key) {
  if (undo_.contains(key)) return;
  Saved& saved = undo_[key];
  if (const auto table = state_.tables.find(key); table != state_.tables.end()) saved.table = table->second;
  if (const auto windows = state_.windows.find(key); windows != state_.windows.end()) saved.windows = windows->second;
}

void Journal::add(const WriteRecord& write) {
  const std::string key = write.name.key();
  save(key);
  entries_.writes.push_back(write);
  if (write.renamed_from) {
    const std::string old = write.renamed_from->key();
    save(old);
    state_.tables[key] = std::move(state_.tables.extract(old).mapped());
    state_.windows[key] = std::move(state_.windows[old]);
    state_.windows.erase(old);
  }
  if (write.operation == "drop") {
    state_.tables.erase(key);
    return;
  }
  StoredTable& table = state_.tables[key];
  if (write.operation == "replace") {
    table = {};
    state_.windows.erase(key);
    state_.window_checks.erase(write.table_id);
  }
  table.name = write.name;
  table.is_view = project::recorded_traits(write.strategy).is_view();
  table.columns = write.columns;
  table.last = write;
  table.changed_outside.reset();
  if (write.window) {
    state_.windows[key].push_back(
        {*write.window, write.sequence, write.sequence, write.written_at, std::nullopt, write.fingerprint});
  }
}

void Journal::add_failed_window(const RelationName& name, const Window& window, Instant time,
                                const std::string& error) {
  const StoredTable* stored = state_.find(name);
  const WindowRecord attempt{.window = window, .sequence = ++state_.last_sequence, .at = time, .error = error};
  entries_.failed_windows.push_back({stored != nullptr && stored->last ? stored->last->table_id : "", name, attempt});
}

void Journal::assume(const StoredTable& table, std::vector<WindowRecord> windows) {
  state_.tables[table.name.key()] = table;
  for (auto& window : windows) window.sequence = window.changed = ++state_.last_sequence;
  state_.windows[table.name.key()] = std::move(windows);
}

std::optional<SnapshotId> Journal::commit(const std::string& message) {
  if (!entries_.empty()) begin();
  if (!lake_->in_transaction()) return std::nullopt;
  insert_entries(*lake_, entries_, run_id_);
  const auto snapshot = lake_->commit(run_id_, message);
  for (const auto& [key, saved] : undo_) {
    if (const auto table = state_.tables.find(key); table != state_.tables.end())
      table->second.last->snapshot = snapshot;
  }
  for (const auto& [test, fingerprint] : entries_.passed_tests) state_.passed_tests[test] = fingerprint;
  if (snapshot) state_.snapshot = snapshot;
  undo_.clear();
  entries_ = {};
  schemas_.clear();
  return snapshot;
}

void Journal::rollback() noexcept {
  if (lake_ != nullptr) lake_->rollback();
  for (auto& [key, saved] : undo_) {
    state_.tables.erase(key);
    if (saved.table) state_.tables[key] = std::move(*saved.table);
    state_.windows[key] = std::move(saved.windows);
  }
  undo_.clear();
  entries_ = {};
  schemas_.clear();
}

}  // namespace hw::lake
