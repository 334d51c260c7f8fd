#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "dbt/import/cursor.hpp"
#include "dbt/import/draft.hpp"
#include "dbt/import/jinja.hpp"

namespace hw::dbt {
namespace {

void convert_microbatch(const Node& model, Draft& draft) {
  struct Grain {
    const char* name;
    std::size_t start_length;  ///< of "2026-01-31T08"
    const char* start_rest;
    int lookback;
    char unit;
  };
  static const std::map<std::string, Grain> kGrains = {{"hour", {"hourly", 13, ":00", 1, 'h'}},
                                                       {"day", {"daily", 10, "", 1, 'd'}},
                                                       {"month", {"monthly", 7, "-01", 31, 'd'}}};
  const auto& config = model.config;
  const auto grain = kGrains.find(config.text("batch_size"));
  const auto column = column_named(config.text("event_time"));
  std::string begin = replace_all(config.text("begin"), "T", " ");
  if (begin.size() == std::string_view("2026-01-31").size()) begin += " 00";
  if (grain == kGrains.end() || !column || begin.size() < grain->second.start_length) {
    draft.blockers.emplace_back(
        "a microbatch model needs a `begin`, an `event_time` column, and batches of an hour, a day or a month");
    return;
  }
  const bool has_bounds =
      model.compiled->text.find("+00:00'") != std::string::npos && model.raw_code.find("+00:00") == std::string::npos;
  if (has_bounds || count_in_jinja(model.raw_code, "render") + count_in_jinja(model.raw_code, "batch") +
                            count_in_jinja(model.raw_code, "is_incremental") >
                        0) {
    draft.blockers.emplace_back(
        "it chooses its own rows for each batch; write that with `$partition_start` and `$partition_end`");
  }
  const Grain& g = grain->second;
  const std::int64_t batches = std::clamp<std::int64_t>(parse_integer(config.text("lookback")).value_or(1), 0, 100'000);
  draft.annotations.push_back(
      fmt::format("@partitioned {} column={} start={} tz=UTC{}", g.name, annotation_name(*column),
                  quote(begin.substr(0, g.start_length) + g.start_rest, '\''),
                  batches == 0 ? "" : fmt::format(" lookback={}{}", batches * g.lookback, g.unit)));
}

void convert_keyed(const Node& model, const ModelSql& parsed, const std::string& strategy, Draft& draft) {
  const auto key =
      annotation_names(strategy == "append" ? std::vector<std::string>{} : model.config.list("unique_key"));
  if (!key) draft.blockers.emplace_back("its `unique_key` is an expression; select it as a column, and name that");
  std::string line = key.value_or("").empty() ? "@materialize append" : "@materialize merge key=" + *key;
  if (!key.value_or("").empty()) {
    draft.notes.emplace_back("new rows that share a key now fail the write, and NULL keys match each other");
  }
  if (count_in_jinja(model.raw_code, "is_incremental") > 0) {
    const auto found = find_cursor(model, parsed);
    if (const auto* cursor = std::get_if<Cursor>(&found)) {
      line += " cursor=" + cursor->column + (cursor->overlap.empty() ? "" : " overlap=" + cursor->overlap);
      if (cursor->removal) draft.edits.push_back(*cursor->removal);
      draft.notes.push_back(fmt::format(
          "its filter is now `cursor={}`: late rows that tie with it are loaded once, and a NULL in it is an error",
          cursor->column));
    } else {
      draft.blockers.push_back(std::get<std::string>(found));
    }
  }
  // Either may hide a branch that dbt did not take when it compiled the model.
  if (trim(model.raw_code).empty() || model.raw_code == "--placeholder--") {
    draft.blockers.emplace_back("the manifest lacks its template, so what it does once its table exists is unknown");
  } else if (draft.blockers.empty() &&
             count_in_jinja(model.raw_code, "this") > count_in_jinja(model.raw_code, "is_incremental")) {
    draft.blockers.emplace_back("it uses `this` outside an `is_incremental()` filter");
  }
  draft.annotations.push_back(line);
}

std::string identifier(const std::string& name) { return quote(name, '"'); }

}  // namespace

void convert_incremental(const Node& model, const ModelSql& parsed, Draft& draft) {
  const auto& config = model.config;
  for (const auto& [key, value] : config.values) {
    if (key.starts_with("merge_") || key.ends_with("predicates")) {
      draft.blockers.push_back(fmt::format("Headwater has no counterpart of its `{}`", key));
    }
  }
  const std::string strategy = config.text("incremental_strategy");
  if (strategy == "microbatch") {
    convert_microbatch(model, draft);
  } else if (contains_name({"", "default", "append", "merge", "delete+insert"}, strategy)) {
    convert_keyed(model, parsed, strategy, draft);
  } else {
    draft.blockers.push_back(fmt::format("Headwater has no counterpart of the incremental strategy `{}`", strategy));
  }
  if (config.text("on_schema_change") == "append_new_columns") draft.annotations.emplace_back("@on_schema_change add");
  if (config.text("on_schema_change") == "sync_all_columns") draft.annotations.emplace_back("@on_schema_change sync");
  if (config.text("full_refresh") == "false") draft.annotations.emplace_back("@full_refresh never");
  if (config.flag("full_refresh"))
    draft.blockers.emplace_back("`full_refresh: true` rebuilds it at every run, as `@materialize table` does");
}

RelationName history_name(const RelationName& snapshot) { return {snapshot.schema, snapshot.table + "_history"}; }

void convert_snapshot(const Node& snapshot, const lineage::Relation& relation, Draft& draft) {
  const auto& config = snapshot.config;
  const std::string strategy = config.text("strategy");
  const auto key = annotation_names(config.list("unique_key"));
  const auto time = annotation_names(config.list("updated_at"));
  const auto track = strategy == "timestamp" ? time : annotation_names(config.list("check_cols"));
  if (strategy != "timestamp" && strategy != "check") {
    draft.blockers.push_back(fmt::format("Headwater has no counterpart of the snapshot strategy `{}`", strategy));
  } else if (!key || !time || !track || key->empty() || track->empty()) {
    draft.blockers.emplace_back("its `unique_key`, `updated_at` and `check_cols` must be columns, and not expressions");
  }
  if (config.text("hard_deletes") == "new_record") {
    draft.blockers.emplace_back(
        "Headwater has no counterpart of `hard_deletes: new_record`; `deletes=close` only ends the last version");
  }
  for (const lineage::GraphColumn& column : relation.columns) {
    const bool is_dbts = std::ranges::any_of(config.under("snapshot_meta_column_names"),
                                             [&](const auto& e) { return iequals(e.second, column.name); });
    if (!is_dbts && contains_name({"valid_from", "valid_to", "is_current"}, column.name)) {
      draft.blockers.push_back(fmt::format("its column `{}` has a name that `scd2` needs", column.name));
    }
  }
  std::string line = "@materialize scd2 key=" + key.value_or("");
  if (!time.value_or("").empty()) line += " time=" + *time;
  if (track && track != "all") line += " track=" + *track;
  if (config.flag("invalidate_hard_deletes") || config.text("hard_deletes") == "invalidate") line += " deletes=close";
  draft.annotations.push_back(line);
  // dbt adds a snapshot's new columns.
  draft.annotations.emplace_back("@on_schema_change add");
}

std::string snapshot_view(const Node& snapshot, const std::string& history) {
  const auto time = column_named(snapshot.config.text("updated_at"));
  const auto as_dbt = [&](const char* column) {
    const std::string utc = fmt::format("timezone('UTC', {})", column);
    return time ? fmt::format("cast_to_type({}, {})", utc, identifier(*time)) : utc;
  };
  const std::string from = as_dbt("valid_from");
  std::vector<std::string> parts;
  for (const std::string& key : snapshot.config.list("unique_key"))
    parts.push_back(fmt::format("coalesce(cast({} as varchar), '')", key));
  parts.push_back(fmt::format("cast({} as varchar)", from));
  const std::string open_end = snapshot.config.text("dbt_valid_to_current");
  const std::string to =
      open_end.empty() ? as_dbt("valid_to") : fmt::format("coalesce({}, {})", as_dbt("valid_to"), open_end);
  const auto name = [&](const char* column) { return annotation_name(snapshot_column(snapshot, column)); };
  return fmt::format(
      "select\n    * exclude (valid_from, valid_to, is_current),\n    md5({0}) as {1},\n    {2} as {3},\n    {2} as "
      "{4},\n    {5} as {6}\nfrom {7}\n",
      join(parts, " || '|' || "), name("dbt_scd_id"), from, name("dbt_updated_at"), name("dbt_valid_from"), to,
      name("dbt_valid_to"), history);
}

void convert_contract(const Node& model, Draft& draft) {
  if (!model.config.flag("contract.enforced")) return;
  bool dropped = model.has_table_constraints;
  for (const auto& column : model.documented) {
    const std::string name = annotation_name(column.name);
    const bool is_key = contains_name(column.constraints, "primary_key");
    const bool required = (is_key || contains_name(column.constraints, "not_null")) && model.materialized() != "view";
    draft.annotations.push_back(fmt::format("@schema {} {}{}", identifier(column.name),
                                            replace_all(column.type, "\n", " "), required ? " NOT NULL" : ""));
    if (is_key || contains_name(column.constraints, "unique")) draft.tests.push_back("unique " + name);
    dropped = dropped || std::ranges::any_of(column.constraints, [](const std::string& type) {
                return !contains_name({"primary_key", "not_null", "unique"}, type);
              });
  }
  if (dropped)
    draft.notes.emplace_back("its check, foreign key and model-level constraints are left out; `@test` can say them");
}

}  // namespace hw::dbt
