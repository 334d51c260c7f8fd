#include "analysis/outside/open_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/renames.hpp"
#include "lake/layout.hpp"

namespace hw::analysis {
namespace {

const Code kNoSource{"HW0531", "a connector cannot be a source",
                     "Some connectors are only sinks. `headwater connector ls` shows what each can do."};

constexpr std::string_view kAllowMissing = "allow_missing_columns";

const project::Source& body_of(const project::Node& source) { return std::get<project::Source>(source.body); }

const project::ConnectionSpec& connection_of(const project::Project& project, const project::Node& source) {
  const auto& name = body_of(source).connection;
  return connect::find_connection(project, name.value, name.span);
}

/// Any source may say `allow_missing_columns`, which is then not its connector's concern.
project::ConfigValue connector_options(const project::Node& source, const connect::ConnectorType& type) {
  project::ConfigValue options = body_of(source).options;
  if (std::ranges::count(type.info.source_options, kAllowMissing, &connect::OptionSpec::name) == 0) {
    std::erase_if(options.entries, [](const auto& entry) { return entry.key.value == kAllowMissing; });
  }
  return options;
}

}  // namespace

bool allows_missing_columns(const project::Node& source) {
  const project::ConfigValue* value = body_of(source).options.find(kAllowMissing);
  return value != nullptr && contains_name({"true", "yes", "on"}, project::expand_environment(*value));
}

connect::ConnectorType source_connector(const project::Project& project, const project::Node& source) {
  auto type = connect::connector_type(project, connection_of(project, source));
  const project::Source& body = body_of(source);
  if (!type.info.capabilities.source) {
    throw Failure(kNoSource, fmt::format("the connector `{}` is only a sink", type.info.name), body.connection.span,
                  "name a connection that can be read");
  }
  connect::check_option_names(connector_options(source, type), type.info.source_options, source.span,
                              project::node_option_keys());
  return type;
}

Columns source_columns(const lake::StoredTable& stored) {
  Columns columns = stored.columns;
  if (lake::traits_of(stored).keeps_history) {
    std::erase_if(columns, [](const Column& c) { return find_column(lake::scd2_columns(), c.name) != nullptr; });
  }
  return columns;
}

std::optional<std::string> state_to_continue(const project::Node& source, const lake::StoredTable* stored) {
  if (stored == nullptr || project::describe(source.write.strategy.value).needs_all_keys) return std::nullopt;
  return stored->source.state;
}

OpenSource::OpenSource(const project::Project& project, const project::Node& source, const lake::StoredTable* stored)
    : type(source_connector(project, source)),
      options_(std::make_unique<const connect::Options>(
          connect::resolve_options(connector_options(source, type), type.info.source_options, project.root))),
      request{.options = *options_,
              .attempt = {.node = source.name.str()},
              .cache = project.work_directory() / "sources",
              .project_root = project.root},
      connector(connect::open_connection(project, connection_of(project, source))) {
  if (source.write.contract) request.declared = source.write.contract->columns;
  request.renamed_columns = source.write.renamed_columns;
  request.strategy = source.write.strategy.value;
  request.state = state_to_continue(source, stored);
  if (stored == nullptr) return;
  request.loaded = stored->source.files;
  request.stored = connect::with_new_names(source_columns(*stored), request.renamed_columns);
  request.may_have_row = stored->may_have_row;
  request.types_follow = source.write.on_schema_change != project::OnSchemaChange::Fail;
}

OpenSource::~OpenSource() = default;

}  // namespace hw::analysis
