#include "connect/process/process_connector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "connect/process/staging.hpp"

namespace hw::connect {
namespace {

using project::SinkMode;

const Code kTimeoutOption{"HW0606", "`idle_timeout` is not a duration",
                          "A connection to an outside connector takes `idle_timeout`: how long the connector may "
                          "report no progress before it is stopped. Write it as 90s, 15m or 2h."};

const Code kConnectorWarning{"HW1501", "an outside connector gave a warning",
                             "A connector from a package read its source, and has something to say of it, such as "
                             "that it skipped messages that were lost. The message is the connector's own."};

constexpr const char* kIdleTimeout = "idle_timeout";
constexpr std::chrono::minutes kDefaultIdleTimeout{10};

Peer connector_peer(const std::string& name, const ProcessSpec& process) {
  return {.name = fmt::format("the connector `{}`", name),
          .process = process,
          .idle_timeout = kDefaultIdleTimeout,
          .timeout_help = "if it needs longer, raise the connection's `idle_timeout`"};
}

/// Runs `read`, which takes a result apart.
template <class Read>
auto checked(const std::string& peer, const std::string& method, Read read) {
  try {
    return read();
  } catch (const Message::exception& fault) {
    const std::string_view what = fault.what();
    break_protocol(peer, fmt::format("in its answer to `{}`, {}", method, what.substr(what.find("] ") + 2)));
  }
}

std::vector<OptionSpec> parse_options(const Message& spec, const char* key, const std::string& peer) {
  constexpr std::array<std::string_view, 6> kKinds{"text", "integer", "boolean", "list", "map", "json"};
  std::vector<OptionSpec> options;
  for (const auto& option : spec.value(key, std::vector<Message>{})) {
    const std::string kind = option.value("kind", "text");
    const auto* known = std::ranges::find(kKinds, kind);
    if (known == kKinds.end()) break_protocol(peer, fmt::format("`{}` is not a kind of option", kind));
    options.push_back({.name = option.at("name").get<std::string>(),
                       .kind = static_cast<OptionSpec::Kind>(known - kKinds.begin()),
                       .required = option.value("required", false),
                       .secret = option.value("secret", false),
                       .path = option.value("path", false),
                       .help = option.value("help", "")});
  }
  return options;
}

Capabilities parse_capabilities(const Message& declared, const std::string& peer) {
  constexpr std::array kModes{SinkMode::Replace, SinkMode::Append, SinkMode::Merge};
  Capabilities capabilities{.source = declared.value("source", false),
                            .cursor = declared.value("cursor", false),
                            .partitioning = declared.value("partitioning", false),
                            .calendar_paths = declared.value("calendar_paths", false),
                            .exactly_once = declared.value("exactly_once", false),
                            .formats = declared.value("formats", std::vector<std::string>{}),
                            .has_tables = declared.value("has_tables", false),
                            .shares_reads = declared.value("shares_reads", false)};
  for (const auto& name : declared.value("modes", std::vector<std::string>{})) {
    const auto* mode = std::ranges::find(kModes, name, [](SinkMode known) { return to_string(known); });
    if (mode == kModes.end()) break_protocol(peer, fmt::format("`{}` is not a mode", name));
    capabilities.modes.push_back(*mode);
  }
  return capabilities;
}

ConnectorInfo parse_spec(const Message& spec, const std::string& peer) {
  ConnectorInfo info = checked(peer, "spec", [&] {
    return ConnectorInfo{.connection_options = parse_options(spec, "connection_options", peer),
                         .source_options = parse_options(spec, "source_options", peer),
                         .entity_option = spec.value("entity_option", ""),
                         .capabilities = parse_capabilities(spec.at("capabilities"), peer),
                         .read_back_options = spec.value("read_back_options", std::map<std::string, std::string>{})};
  });
  for (const auto& option : info.connection_options) {
    if (option.name != kIdleTimeout && option.name != "connector") continue;
    break_protocol(peer, fmt::format("the option `{}` is Headwater's own", option.name));
  }
  info.connection_options.push_back(
      {.name = kIdleTimeout, .help = "How long the connector may report no progress; 10m by default."});
  return info;
}

template <class T>
Message or_null(const std::optional<T>& value) {
  return value ? Message(*value) : Message();
}

Message attempt_message(const Attempt& attempt) {
  return {{"node", attempt.node}, {"run_id", attempt.run_id}, {"number", attempt.number}};
}

Message sink_message(const project::SinkSpec& sink) {
  return {{"entity", sink.entity},
          {"mode", to_string(sink.mode)},
          {"key", sink.key},
          {"partition_by", sink.partition_by},
          {"format", or_null(sink.format)}};
}

Message read_message(const ReadRequest& request) {
  Message cursor;
  if (request.cursor) {
    cursor = {{"column", columns_message({request.cursor->column}).front()},
              {"value", request.cursor->value},
              {"count", request.counts_rows}};
  }
  Message table;
  if (request.strategy) {
    table = {{"strategy", project::traits_of(*request.strategy).name},
             {"key", project::describe(*request.strategy).key}};
  }
  Message companions = Message::array();
  for (const auto& [node, options, state] : request.companions) {
    companions.push_back({{"node", node}, {"options", *options}, {"state", or_null(state)}});
  }
  return {{"options", request.options},
          {"table", table},
          {"shared", request.shared.empty() ? Message() : Message(request.shared.string())},
          {"companions", companions},
          {"declared", columns_message(request.declared)},
          {"cursor", cursor},
          {"state", or_null(request.state)},
          {"attempt", attempt_message(request.attempt)}};
}

std::optional<std::string> optional_text(const Message& result, const char* key) {
  if (!result.contains(key) || result[key].is_null()) return std::nullopt;
  return result[key].get<std::string>();
}

std::shared_ptr<TemporaryDirectory> staging_folder(const Attempt& attempt) {
  return std::make_shared<TemporaryDirectory>(attempt.staging.empty() ? fs::temp_directory_path() : attempt.staging);
}

void ignore(const Message& /*result*/) {}

void report_warnings(const Message& result, const ReadRequest& request) {
  for (const auto& said : result.value("warnings", std::vector<Message>{})) {
    Diagnostic diagnostic = describe_error(kConnectorWarning, said);
    diagnostic.severity = Severity::Warning;
    request.report(std::move(diagnostic));
  }
}

/// `Scan::superseded`, from a read's `replaces` and `deleted_keys`.
std::optional<duck::Sql> superseded_by(duck::Connection& duck, const Message& result, const ReadRequest& request,
                                       const std::string& peer) {
  const bool replaces = result.value("replaces", false);
  const Message deleted = result.value("deleted_keys", Message());
  if ((!replaces && deleted.is_null()) || request.stored.empty() || !request.strategy) return std::nullopt;
  const auto& traits = project::traits_of(*request.strategy);
  if (traits.keeps_history || traits.takes_files) {
    break_protocol(peer, fmt::format("it asked to remove stored rows of a table that is `{}`", traits.name));
  }
  if (replaces) return duck::sql("true");
  const auto [columns, keys] = open_staged(duck, deleted, peer);
  std::vector<duck::Sql> renamed;
  std::vector<duck::Sql> same;
  for (const auto& column : columns) {
    const Column* stored = find_column(request.stored, column.name);
    if (stored == nullptr)
      break_protocol(peer, fmt::format("the deleted keys have `{}`, and the table does not", column.name));
    // Under other names, so that the plain ones mean the table's.
    const std::string alias = fmt::format("(deleted {})", same.size());
    renamed.push_back(duck::sql("{} AS {}", duck::Identifier{column.name}, duck::Identifier{alias}));
    same.push_back(duck::sql("{} IS NOT DISTINCT FROM {}", duck::Identifier{alias}, duck::Identifier{stored->name}));
  }
  return duck::sql("EXISTS (FROM (SELECT {} FROM ({})) WHERE {})", duck::join(renamed), keys,
                   duck::join(same, " AND "));
}

}  // namespace

Message ask_spec(const std::string& name, const ProcessSpec& process) {
  const Peer peer = connector_peer(name, process);
  Message spec = Session(peer).call("spec", Message::object());
  parse_spec(spec, peer.name);
  return spec;
}

ConnectorType process_connector(const std::string& name, const std::string& package, const Message& spec,
                                const ProcessSpec& process) {
  const Peer peer = connector_peer(name, process);
  ConnectorInfo info = parse_spec(spec, peer.name);
  info.name = name;
  info.package = package;
  return {info, [peer](const Options& options) { return std::make_unique<ProcessConnector>(peer, options); }};
}

ProcessConnector::ProcessConnector(Peer peer, const Options& options) : peer_(std::move(peer)) {
  auto own = std::make_unique<Options>(options);
  if (const auto text = optional_text(options, kIdleTimeout)) {
    peer_.idle_timeout = parse_duration(*text);
    if (!peer_.idle_timeout || peer_.idle_timeout->count() <= 0) {
      throw Failure(kTimeoutOption, fmt::format("`idle_timeout` is `{}`", *text), {}, "write it as 90s, 15m or 2h");
    }
    own->erase(kIdleTimeout);
  }
  options_ = std::move(own);
}

ProcessConnector::~ProcessConnector() = default;

void ProcessConnector::open() {
  if (session_ && !session_->has_ended()) return;
  auto session = std::make_unique<Session>(peer_);
  session->call("open", {{"options", *options_}});
  session_ = std::move(session);
}

template <class Use>
auto ProcessConnector::call(const std::string& method, const Message& params, Use use) {
  open();
  const Message result = session_->call(method, params, interference_.cancel);
  return checked(peer_.name, method, [&] { return use(result); });
}

/// The connector's version covers one entity, so it is mixed with what names that entity.
std::optional<Hash> ProcessConnector::version_in(const Message& result, const ReadRequest& request) const {
  const auto version = optional_text(result, "version");
  if (!version) return std::nullopt;
  return Hasher().add(*version).add(request.options.dump(-1, ' ', false, Message::error_handler_t::replace)).finish();
}

Columns ProcessConnector::describe(duck::Connection& /*duck*/, const ReadRequest& request) {
  return call("describe", read_message(request), [&](const Message& result) {
    report_warnings(result, request);
    return parse_columns(result.at("columns"));
  });
}

std::optional<Hash> ProcessConnector::version(duck::Connection& /*duck*/, const ReadRequest& request) {
  return call("version", read_message(request), [&](const Message& result) { return version_in(result, request); });
}

Scan ProcessConnector::read(duck::Connection& duck, const ReadRequest& request) {
  const auto folder = staging_folder(request.attempt);
  Message params = read_message(request);
  params["staging"] = folder->path().string();
  return call("read", params, [&](const Message& result) {
    auto [columns, rows] = open_staged(duck, result, peer_.name);
    report_warnings(result, request);
    auto superseded = superseded_by(duck, result, request, peer_.name);
    const auto state = optional_text(result, "state");
    const bool nothing_new = !superseded && state && state == request.state &&
                             duck.integer(duck::sql("SELECT count(*) FROM ({})", rows)) == 0;
    const Message counted = request.counts_rows ? result.value("source_rows", Message()) : Message();
    return Scan{.columns = std::move(columns),
                .rows = std::move(rows),
                .state = state,
                .version = version_in(result, request),
                .keep_alive = folder,
                .nothing_new = nothing_new,
                .superseded = std::move(superseded),
                .source_rows = counted.is_null() ? std::nullopt : std::optional(counted.get<std::int64_t>())};
  });
}

std::optional<Columns> ProcessConnector::describe_destination(duck::Connection& /*duck*/, const project::SinkSpec& sink,
                                                              const Columns& offered) {
  const Message params{{"sink", sink_message(sink)}, {"offered", columns_message(staged_columns(offered))}};
  return call("describe_destination", params, [](const Message& result) {
    return result.at("columns").is_null() ? std::nullopt : std::optional(parse_columns(result["columns"]));
  });
}

void ProcessConnector::write(duck::Connection& duck, const WriteRequest& request) {
  const auto folder = staging_folder(request.attempt);
  const auto file = folder->path() / "rows.parquet";
  Message params{{"sink", sink_message(request.sink)},
                 {"rows", stage_rows(duck, request.rows, request.columns, file)},
                 {"deleted_keys", nullptr},
                 {"delivery_key", request.delivery_key},
                 {"attempt", attempt_message(request.attempt)}};
  if (request.deleted_keys) {
    params["deleted_keys"] = stage_rows(duck, *request.deleted_keys, duck.describe(*request.deleted_keys),
                                        folder->path() / "deleted_keys.parquet");
  }
  if (interference_.add_file) params["rows"]["files"].push_back(interference_.add_file(file).string());
  call("write", params, ignore);
}

void ProcessConnector::drop(duck::Connection& /*duck*/, const std::string& entity) {
  call("drop", {{"entity", entity}}, ignore);
}

}  // namespace hw::connect
