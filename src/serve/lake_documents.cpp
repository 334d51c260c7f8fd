#include "serve/lake_documents.hpp"

#include <fmt/core.h>

#include <chrono>
#include <future>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "report/history.hpp"
#include "report/json_values.hpp"
#include "serve/http.hpp"

namespace hw::serve {
namespace {

using duck::sql;
using report::Json;
using report::or_null;

constexpr std::size_t kPreviewRows = 100;
constexpr int kPreviewCharacters = 500;
constexpr std::chrono::seconds kPreviewTime{10};

duck::Table query_in_time(duck::Connection& connection, const duck::Sql& query) {
  auto rows = std::async(std::launch::async, [&, cancellation = Cancellation::current()] {
    const CancellationScope scope(cancellation);
    return connection.query(query);
  });
  if (rows.wait_for(kPreviewTime) == std::future_status::ready) return rows.get();
  do {
    connection.interrupt();
  } while (rows.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready);
  throw Refusal(Status::Unprocessable, "the preview took longer than " + format_duration(kPreviewTime),
                "`headwater query` has no limit");
}

/// A table that was renamed has its old name in its old snapshots.
RelationName name_at(lake::Lake& lake, RelationName name, lake::SnapshotId snapshot) {
  for (const lake::WriteRecord& write : lake::read_writes(lake, name)) {
    if (write.snapshot && *write.snapshot <= snapshot) name = write.name;
  }
  return name;
}

}  // namespace

Json partitions_json(const live::Compiled& compiled, const project::Node& node, lake::Lake* lake,
                     const lake::LakeState& state) {
  const project::Project& project = *compiled.project;
  return report::partitions_json(
      node, run::list_partitions(project, compiled.analysis, *project.find(node.name), lake, state));
}

Preview::Preview(lake::Lake& lake, const RelationName& name, lake::SnapshotId at)
    : table(name_at(lake, name, at)),
      snapshot(at),
      connection(lake.connect()),
      query(sql("FROM {} LIMIT {}", lake.table_at(table, at), kPreviewRows + 1)) {}

Json Preview::read() {
  Json columns = Json::array();
  try {
    for (const Column& column : connection.describe(query)) {
      columns.push_back({{"name", column.name}, {"type", to_string(column.type)}});
    }
  } catch (const duck::QueryFailure& failure) {
    throw Refusal(Status::NotFound,
                  fmt::format("{} cannot be read at snapshot {}: {}", table.str(), snapshot, failure.what()));
  }
  const duck::Table found = query_in_time(
      connection, sql("SELECT if(length(COLUMNS(*)) > {0}, left(COLUMNS(*), {0}) || '…', COLUMNS(*)) FROM ({1})",
                      kPreviewCharacters, duck::as_text(query)));
  Json rows = Json::array();
  for (const duck::Row& row : found.rows) {
    if (rows.size() == kPreviewRows) break;
    Json& values = rows.emplace_back(Json::array());
    for (const auto& value : row.values) values.push_back(or_null(value));
  }
  Json json = report::document();
  json["columns"] = std::move(columns);
  json["rows"] = std::move(rows);
  json["truncated"] = found.rows.size() > kPreviewRows;
  return json;
}

}  // namespace hw::serve
