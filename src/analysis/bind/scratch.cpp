#include "analysis/bind/scratch.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "connect/extensions.hpp"

namespace hw::analysis {
namespace {

using duck::sql;

/// Large enough to spread the cost of a round trip, and small enough to keep the plans' JSON in the cache.
constexpr std::size_t kLargestBatch = 16;

/// `work(batch, worker)` for slices of `items`, with the results joined in order.
template <class Result, class Item, class Work>
std::vector<Result> in_batches(const std::vector<Item>& items, const Work& work) {
  const std::size_t size = std::clamp<std::size_t>(items.size() / core_count(), 1, kLargestBatch);
  std::vector<Result> results(items.size());
  parallel_for((items.size() + size - 1) / size, [&](std::size_t batch, std::size_t worker) {
    const auto first = items.begin() + batch * size;
    auto part = work(std::vector<Item>(first, first + std::min(size, items.size() - batch * size)), worker);
    std::ranges::move(part, results.begin() + batch * size);
  });
  return results;
}

/// With a query of ours on every core, DuckDB's own threads would only take their work and leave ours spinning.
/// They are wanted again afterwards, to describe large sources. The sandbox has none.
template <class Result, class Item, class Work>
std::vector<Result> on_our_threads(duck::Connection* with_threads, const std::vector<Item>& items, const Work& work) {
  if (with_threads == nullptr || items.size() <= kLargestBatch) return in_batches<Result>(items, work);
  with_threads->execute(sql("SET threads = 1"));
  auto results = in_batches<Result>(items, work);
  with_threads->execute(sql("RESET threads"));
  return results;
}

}  // namespace

Scratch::Scratch(const project::Project& project, std::optional<KnownFiles> known_files)
    : project_(project), catalog_{.known_files = std::move(known_files)} {}

void Scratch::open() {
  if (!binders_.empty()) return;
  duck::DatabaseOptions options{project_.settings.timezone};
  if (!catalog_.known_files) options.extensions = connect::likely_extensions(project_.settings);
  const duck::Database database = reused_ ? *reused_ : duck::Database(options);
  // Not `memory`, so that a query which names that catalog fails here as it would in the lake.
  duck::Connection(database).execute(sql("DETACH DATABASE IF EXISTS _scratch; ATTACH ':memory:' AS _scratch"));
  for (std::size_t i = 0; i < core_count(); ++i) {
    binders_.emplace_back(duck::Connection(database), catalog_).connection().execute(sql("USE _scratch"));
  }
  if (catalog_.known_files) {
    connection().execute(
        sql("SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; "
            "SET threads = 1; SET enable_external_access = false; SET lock_configuration = true"));
  } else {
    connection().execute(sql("SET GLOBAL file_search_path = {}", duck::Literal{project_.root.native()}));
  }
}

duck::Connection& Scratch::connection(std::size_t worker) {
  open();
  return binders_.at(worker).connection();
}

void Scratch::add_schema(const std::string& schema) {
  if (!schemas_.insert(lower(schema)).second) return;
  pending_schemas_.push_back(sql("CREATE SCHEMA IF NOT EXISTS {}", duck::Identifier{schema}));
}

void Scratch::describe_table(const RelationName& name, const Columns& columns) {
  const auto [entry, added] = catalog_.tables.try_emplace(name.key());
  if (added) entry->second = {name.str(), &columns};
}

void Scratch::add_table(const RelationName& name, const Columns& columns) {
  describe_table(name, columns);
  if (std::exchange(catalog_.tables.at(name.key()).is_created, true)) return;
  add_schema(name.schema);
  pending_tables_.push_back(sql("CREATE TABLE {} ({})", name, duck::column_definitions(columns)));
}

void Scratch::create_pending() {
  if (pending_schemas_.empty() && pending_tables_.empty()) return;
  open();
  if (!pending_schemas_.empty()) connection().execute(duck::join(pending_schemas_, ";"));
  on_our_threads<char>(catalog_.known_files ? nullptr : &connection(), pending_tables_,
                       [&](const std::vector<duck::Sql>& batch, std::size_t worker) {
                         connection(worker).execute(sql("BEGIN; {}; COMMIT", duck::join(batch, ";")));
                         return std::vector<char>(batch.size());
                       });
  pending_schemas_.clear();
  pending_tables_.clear();
}

std::vector<BindOutcome> Scratch::bind_plain(const std::vector<BindRequest>& requests) {
  if (requests.empty()) return {};
  open();
  return on_our_threads<BindOutcome>(
      catalog_.known_files ? nullptr : &connection(), requests,
      [&](const auto& batch, std::size_t worker) { return binders_[worker].bind_plain(batch); });
}

std::vector<BindOutcome> Scratch::bind(const std::vector<BindRequest>& requests) {
  if (requests.empty()) return {};
  open();
  create_pending();
  return on_our_threads<BindOutcome>(
      catalog_.known_files ? nullptr : &connection(), requests,
      [&](const auto& batch, std::size_t worker) { return binders_[worker].bind(batch); });
}

std::vector<duck::References> Scratch::references(const std::vector<duck::Sql>& statements) {
  if (statements.empty()) return {};
  open();
  return on_our_threads<duck::References>(
      catalog_.known_files ? nullptr : &connection(), statements,
      [&](const auto& batch, std::size_t worker) { return duck::find_references(connection(worker), batch); });
}

}  // namespace hw::analysis
