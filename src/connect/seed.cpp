#include "connect/seed.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "connect/csv/load.hpp"
#include "connect/files/settling.hpp"
#include "connect/registry.hpp"

namespace hw::connect {
namespace {

const Code kNoSuchColumn{"HW0513", "a seed lacks a declared column",
                         "Each name under a seed's `columns:` must be in the file's header. Columns that are not "
                         "declared have their types inferred."};

/// A seed whose every row has been looked at.
struct Examined {
  csv::Settings settings;
  csv::Declared declared;
  csv::Table table;
  csv::Readings readings;

  [[nodiscard]] csv::Load load() const { return {settings, declared, readings}; }
};

const project::Seed& body_of(const project::Node& seed) { return std::get<project::Seed>(seed.body); }

Options options_of(const project::Project& project, const project::Node& seed) {
  check_option_names(body_of(seed).options, csv::setting_specs(), {}, project::node_option_keys());
  return resolve_options(body_of(seed).options, csv::setting_specs(), project.root);
}

csv::Settings settings_of(const project::Project& project, const project::Node& seed) {
  try {
    return csv::read_settings(options_of(project, seed));
  } catch (const Failure& failure) {
    throw Failure(to_diagnostic(failure, body_of(seed).options.span));
  }
}

void check_declared(const project::Contract& contract, const csv::Table& table) {
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    const std::string& name = contract.columns[i].name;
    if (table.position(name)) continue;
    throw Failure(kNoSuchColumn, fmt::format("{} has no column `{}`", table.file.name, name),
                  i < contract.spans.size() ? contract.spans[i] : table.header.span(),
                  did_you_mean(name, table.names, "its header has " + quoted_list(table.names)));
  }
}

Examined examine(const project::Project& project, const project::Node& seed, csv::Scratch& scratch,
                 Diagnostics& diagnostics) {
  Examined result{.settings = settings_of(project, seed)};
  const auto& contract = seed.write.contract;
  if (contract) result.declared.columns = contract->columns;
  const std::string& path = body_of(seed).path;
  const auto file = csv::as_utf8({path, project.root / path}, result.settings.encoding, true, scratch);
  result.table = csv::find_table(file, result.settings, result.declared, diagnostics);
  if (contract) check_declared(*contract, result.table);
  const auto profile = csv::profile_of(result.table, result.settings, result.declared);
  csv::Earlier none;
  result.readings = csv::choose_readings(profile, result.settings, result.declared.columns, none, diagnostics);
  return result;
}

duck::Sql typed_rows(const fs::path& file, const project::Seed::Typed& typed) {
  const auto entry = [](const Column& column) {
    return duck::sql("{} := {}", duck::Identifier{column.name}, duck::Literal{to_string(column.type)});
  };
  return duck::sql("FROM read_csv({}, header = true, delim = {}, hive_partitioning = false, columns = struct_pack({}))",
                   duck::Literal{csv::literal_pattern(file)}, duck::Literal{typed.delimiter},
                   duck::join_each(typed.columns, entry));
}

}  // namespace

Scan scan_seed(duck::Connection& /*duck*/, const project::Project& project, const project::Node& seed) {
  auto confirm = files::watch_for_changes({{body_of(seed).path, project.root / body_of(seed).path}});
  if (const auto& typed = body_of(seed).typed) {
    return {.columns = typed->columns,
            .rows = typed_rows(project.root / body_of(seed).path, *typed),
            .confirm = std::move(confirm)};
  }
  const auto scratch = std::make_shared<csv::Scratch>();
  Diagnostics reported_by_check;
  const Examined examined = examine(project, seed, *scratch, reported_by_check);
  auto ready = csv::as_it_is(examined.table, examined.load());
  if (!ready) ready = csv::standard_copy(examined.table, examined.load(), *scratch);
  return {.columns = csv::columns_of(examined.readings),
          .rows = duck::sql("SELECT {} FROM read_csv({}, {})", ready->values,
                            duck::Literal{csv::literal_pattern(ready->path)}, ready->arguments),
          .keep_alive = scratch,
          .confirm = std::move(confirm)};
}

Columns describe_seed(const project::Project& project, const project::Node& seed, Diagnostics& diagnostics) {
  if (const auto& typed = body_of(seed).typed) return typed->columns;
  csv::Scratch scratch;
  Diagnostics found;
  const Examined examined = examine(project, seed, scratch, found);
  if (!examined.declared.columns.empty()) csv::check_values(examined.table, examined.load());
  for (auto& diagnostic : found) {
    if (!diagnostic.span.file) diagnostic.span = seed.span;
  }
  append(diagnostics, found);
  return csv::columns_of(examined.readings);
}

Hash seed_version(const project::Project& project, const project::Node& seed) {
  Hasher hasher;
  hasher.add(hash_file(project.root / body_of(seed).path)).add(options_of(project, seed).dump());
  if (const auto& typed = body_of(seed).typed) hasher.add(typed_rows({}, *typed).text()).add(project.settings.timezone);
  if (const auto& contract = seed.write.contract) {
    hasher.add(duck::column_definitions(contract->columns).text()).add(project.settings.timezone);
  }
  return hasher.finish();
}

}  // namespace hw::connect
