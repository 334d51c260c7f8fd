#include "connect/acceptance/rig.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "duck/convert.hpp"

namespace hw::connect::acceptance {
namespace {

using duck::Identifier;
using duck::sql;
using duck::Sql;
using project::SinkMode;

const Code kCheckFailed{"HW0630", "a connector failed the acceptance suite",
                        "`headwater connector test` found that the connector loses, changes or repeats rows, or "
                        "breaks another promise that Headwater relies on."};
const Code kNothingToRead{"HW0631", "the acceptance suite has nothing to read",
                          "A connector that is no sink cannot make a scratch entity, so the suite reads one of the "
                          "project's sources on that connection. Add one, with a few rows that do not change."};

const project::Node* find_source(const project::Project& project, const Plan& plan, bool needed) {
  if (!plan.source && !needed) return nullptr;
  for (const auto& node : project.nodes) {
    const auto* source = std::get_if<project::Source>(&node.body);
    if (source == nullptr || source->connection.value != plan.connection) continue;
    if (!plan.source || parse_relation_name(*plan.source) == node.name) return &node;
  }
  throw Failure(kNothingToRead,
                fmt::format("the project has no source {}on the connection `{}`",
                            plan.source ? "`" + *plan.source + "` " : "", plan.connection),
                {}, "add one under `sources:` for the suite to read");
}

/// A system may hold a value in a wider type, as text, or as JSON.
Sql comparable(const Column& actual, const Type& type) {
  const Identifier value{actual.name};
  if (type.id == TypeId::Json) return sql("CAST(json({}) AS VARCHAR)", value);
  if (!is_nested(type.id) || is_nested(actual.type.id)) return sql("CAST(CAST({} AS {}) AS VARCHAR)", value, type);
  return sql("CAST(coalesce(TRY_CAST(TRY_CAST({0} AS JSON) AS {1}), CAST({0} AS {1})) AS VARCHAR)", value, type);
}

Sql comparable_rows(const Sql& rows, const Columns& present, const Columns& wanted, const std::string& when) {
  const auto value = [&](const Column& column) {
    const Column* found = find_column(present, column.name);
    if (found == nullptr) fail(fmt::format("{}, the column `{}` is missing", when, column.name));
    return sql("{} AS {}", comparable(*found, column.type), Identifier{column.name});
  };
  return sql("SELECT {} FROM ({})", duck::join_each(wanted, value), rows);
}

/// The columns in which two rows differ, and the first, which tells them apart.
std::string show_row(const duck::Table& table, const duck::Table& other) {
  std::vector<std::string> cells;
  const duck::Row& row = table.rows.front();
  for (std::size_t i = 0; i < table.names.size(); ++i) {
    if (i > 0 && !other.rows.empty() && other.rows.front().values[i] == row.values[i]) continue;
    const std::string value = row.is_null(i) ? "NULL" : quote(row.text(i).substr(0, 60), '\'');
    cells.push_back(fmt::format("{} = {}", table.names[i], value));
  }
  return "(" + join(cells, ", ") + ")";
}

}  // namespace

void fail(const std::string& why) { throw Failure(kCheckFailed, why); }

std::optional<Diagnostic> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Failure& failure) {
    throw_if_interrupted();
    return failure.diagnostic;
  }
}

Sql sample_rows(int first, int end, int version) {
  return sql(
      "SELECT range AS id, CASE WHEN range % 7 <> 3 THEN 'row ' || range || ', v' || {0} END AS label, "
      "['north', 'south'][1 + (range + {0}) % 2] AS region, "
      "TIMESTAMP '2026-01-30 12:00:00' + to_days(CAST((range + {0}) % 3 AS INTEGER)) AS seen_at FROM range({1}, {2})",
      version, first, end);
}

Sql both(const Sql& a, const Sql& b) { return sql("FROM ({}) UNION ALL FROM ({})", a, b); }

project::ConfigValue with_option(project::ConfigValue options, const std::string& name, const std::string& value) {
  using Kind = project::ConfigValue::Kind;
  options.kind = Kind::Map;
  std::erase_if(options.entries, [&](const auto& entry) { return entry.key.value == name; });
  options.entries.push_back({{name, {}}, {.kind = Kind::Scalar, .text = value}});
  return options;
}

Rig::Rig(const project::Project& project, const Plan& plan)
    : project_(project),
      connection_(find_connection(project, plan.connection, {})),
      reader_connection_(find_connection(project, plan.read_with.value_or(plan.connection), {})),
      type_(connector_type(project, connection_)),
      reader_type_(connector_type(project, reader_connection_)),
      source_(find_source(project, plan, can().source && can().modes.empty())),
      duck_(duck::Database()) {
  if (plan.read_with && (can().source || !reads_back())) {
    throw UsageError("`--read-with` is for a connector that cannot read, and names a connection that can");
  }
  if (auto* outside = process()) outside->open();
}

Rig::~Rig() {
  for (const auto& entity : entities_) {
    try {
      connector().drop(duck_, entity);
    } catch (const std::exception&) {
      break;
    }
  }
}

bool Rig::has_mode(SinkMode mode) const { return std::ranges::count(can().modes, mode) > 0; }

Connector& Rig::connector() {
  if (!connector_) connector_ = open_connection(project_, connection_);
  return *connector_;
}

Connector& Rig::reader() {
  if (can().source) return connector();
  if (!reader_) reader_ = open_connection(project_, reader_connection_);
  return *reader_;
}

void Rig::disconnect() { connector_.reset(); }

Attempt Rig::attempt(int number) {
  const auto staging = folder_.path() / std::to_string(++counter_);
  fs::create_directories(staging);
  return {.node = "headwater.test", .run_id = run_id_, .number = number, .staging = staging};
}

project::SinkSpec Rig::new_sink(std::optional<SinkMode> mode) {
  entities_.push_back(fmt::format("headwater_test_{}_{}", run_id_, ++counter_));
  project::SinkSpec sink{
      .connection = connection_.name.value, .entity = entities_.back(), .mode = mode.value_or(can().modes.at(0))};
  if (sink.mode == SinkMode::Merge) sink.key = {"id"};
  return sink;
}

void Rig::deliver(const Delivery& delivery) {
  WriteRequest request{.sink = delivery.sink,
                       .columns = duck_.describe(delivery.rows),
                       .rows = delivery.rows,
                       .deleted_keys = delivery.deleted_keys,
                       .delivery_key = delivery.key,
                       .attempt = attempt(delivery.attempt)};
  request.columns.front().nullable = false;
  if (const auto required = connector().describe_destination(duck_, request.sink, request.columns)) {
    Assignments assignments;
    for (const auto& to : *required) {
      const Column* from = find_column(request.columns, to.name);
      if (from == nullptr || weakest_mode(from->type, to.type) != CastMode::Strict) {
        fail(fmt::format("the destination that it made requires `{}` {}, so the same rows would be refused next time",
                         to.name, to_string(to.type)));
      }
      assignments.push_back({.from = *from, .to = to, .stored = false});
    }
    if (required->size() != request.columns.size()) fail("the destination that it made lacks a column");
    request.rows = duck::convert_query(request.rows, assignments);
    request.columns = *required;
  }
  connector().write(duck_, request);
  fs::remove_all(request.attempt.staging);
}

void Rig::drop_all() {
  for (const auto& entity : entities_) connector().drop(duck_, entity);
  const auto dropped = std::exchange(entities_, {});
  for (const auto& entity : dropped) {
    if (!reads_back() || failure_of([&] { describe(origin_of({.entity = entity}, {})); })) continue;
    fail(fmt::format("`{}` can still be read after it was dropped", entity));
  }
}

Origin Rig::origin_of(const project::SinkSpec& sink, const Columns& columns) const {
  const ConnectorInfo& info = reader_type_.info;
  // Calendar folders are read back from the folder above them.
  auto options = with_option({}, info.entity_option, sink.entity.substr(0, sink.entity.find('/')));
  if (sink.format && std::ranges::count(info.source_options, "format", &OptionSpec::name) > 0) {
    options = with_option(options, "format", *sink.format);
  }
  for (const auto& [name, value] : info.read_back_options) {
    if (sink.mode == SinkMode::Merge) options = with_option(options, name, value);
  }
  return {options, columns};
}

Origin Rig::specimen() {
  if (source_ != nullptr) {
    const auto& contract = source_->write.contract;
    return {std::get<project::Source>(source_->body).options, contract ? contract->columns : Columns{}};
  }
  const auto sink = new_sink();
  deliver({sink, sample_rows(0, 100)});
  return origin_of(sink, duck_.describe(sample_rows(0, 100)));
}

Columns Rig::describe(const Origin& origin) {
  const Options options = resolve_options(origin.options, reader_type_.info.source_options, project_.root);
  return reader().describe(duck_, {.options = options, .declared = origin.declared, .attempt = attempt()});
}

Scan Rig::read(const Origin& origin, std::optional<CursorBound> cursor, std::optional<std::string> state) {
  const Options options = resolve_options(origin.options, reader_type_.info.source_options, project_.root);
  return reader().read(duck_, {.options = options,
                               .declared = origin.declared,
                               .cursor = std::move(cursor),
                               .state = std::move(state),
                               .attempt = attempt()});
}

Sql Rig::keep(const Sql& rows) {
  const std::string table = fmt::format("kept_{}", ++counter_);
  duck_.execute(sql("CREATE TEMP TABLE {} AS FROM ({})", Identifier{table}, rows));
  return sql("FROM temp.main.{}", Identifier{table});
}

std::int64_t Rig::count(const Sql& rows) { return duck_.integer(sql("SELECT count(*) FROM ({})", rows)); }

void Rig::expect_same(const Sql& actual, const Sql& expected, const std::string& when) {
  const Columns columns = duck_.describe(expected);
  const Sql found = keep(comparable_rows(actual, duck_.describe(actual), columns, when));
  const Sql wanted = keep(comparable_rows(expected, columns, columns, when));
  const auto first_of = [&](const Sql& a, const Sql& b) {
    return duck_.query(sql("FROM ({} EXCEPT ALL {}) ORDER BY ALL LIMIT 1", a, b));
  };
  const duck::Table missing = first_of(wanted, found);
  const duck::Table extra = first_of(found, wanted);
  if (missing.rows.empty() && extra.rows.empty()) return;

  std::string why = when;
  if (count(found) != count(wanted))
    why += fmt::format(", it has {}, not {}", count_of(count(found), "row"), count(wanted));
  if (!missing.rows.empty()) why += "; missing " + show_row(missing, extra);
  if (!extra.rows.empty()) why += "; unexpected " + show_row(extra, missing);
  fail(why);
}

void Rig::expect_content(const project::SinkSpec& sink, const Sql& expected, const std::string& when) {
  if (!reads_back()) return;
  const Scan scan = read(origin_of(sink, duck_.describe(expected)));
  expect_same(scan.rows, expected, when);
  if (scan.confirm) scan.confirm();
}

}  // namespace hw::connect::acceptance
