#include "connect/registry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/credentials.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"

namespace hw::connect {
namespace {

using project::ConfigValue;

const Code kUnknownConnection{"HW0500", "unknown connection",
                              "A source, a sink or a target names a connection that is not under `connections:` in "
                              "headwater.yml, nor under the chosen target."};
const Code kUnknownConnector{"HW0501", "unknown connector",
                             "A connection's `connector:` is neither built in nor in an installed package. "
                             "`headwater connector ls` lists the connectors, and `headwater install` installs those of "
                             "`packages:`."};
const Code kOption{"HW0502", "an option is unknown, missing or of the wrong kind",
                   "Each connector declares the options of its connections and sources, and seeds take the CSV "
                   "reader's. `headwater connector ls --json` lists them."};

bool is_url(std::string_view path) { return path.find("://") != std::string_view::npos; }

std::string absolute_path(const std::string& path, const std::filesystem::path& root) {
  if (is_url(path)) return path;
  std::string normal = (root / path).lexically_normal().string();
  if (normal.size() > 1 && normal.back() == '/') normal.pop_back();
  return normal;
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (iequals(text, "true") || iequals(text, "yes") || iequals(text, "on")) return true;
  if (iequals(text, "false") || iequals(text, "no") || iequals(text, "off")) return false;
  return std::nullopt;
}

[[noreturn]] void wrong_kind(const ConfigValue& value, const OptionSpec& spec, std::string_view wanted) {
  throw Failure(kOption, fmt::format("`{}` must be {}", spec.name, wanted), value.span, spec.help);
}

std::string resolve_text(const ConfigValue& value, const OptionSpec& spec, const std::filesystem::path& root) {
  std::string text = project::expand_environment(value);
  if (spec.secret) register_secret(text);
  return spec.path ? absolute_path(text, root) : text;
}

/// The scalars inside a list or a map stay text: only the connector knows what they stand for.
Options resolve_nested(const ConfigValue& value, const OptionSpec& spec, const std::filesystem::path& root) {
  if (value.kind == ConfigValue::Kind::Null) return nullptr;
  if (value.kind == ConfigValue::Kind::Scalar) return resolve_text(value, spec, root);
  Options nested = value.kind == ConfigValue::Kind::List ? Options::array() : Options::object();
  for (const auto& item : value.items) nested.push_back(resolve_nested(item, spec, root));
  for (const auto& entry : value.entries) nested[entry.key.value] = resolve_nested(entry.value, spec, root);
  return nested;
}

/// Scalars have the types that YAML gives them, but for credentials, which are always text.
Options resolve_typed(const ConfigValue& value, const OptionSpec& spec, const std::filesystem::path& root) {
  if (value.kind == ConfigValue::Kind::Null) return nullptr;
  if (value.kind == ConfigValue::Kind::Scalar) {
    if (!value.quoted && (value.text == "true" || value.text == "false")) return value.text == "true";
    const std::string text = resolve_text(value, spec, root);
    const Options typed = value.quoted || spec.secret ? Options() : Options::parse(text, nullptr, false);
    // A number that would not print back as it is written, such as one of 30 digits, has lost something.
    const bool is_exact =
        typed.is_number() && (typed.dump() == text || (typed.is_number_float() && text.size() <= kDigitsOfDouble));
    return typed.is_boolean() || is_exact ? typed : Options(text);
  }
  Options nested = value.kind == ConfigValue::Kind::List ? Options::array() : Options::object();
  for (const auto& item : value.items) nested.push_back(resolve_typed(item, spec, root));
  for (const auto& [key, inner] : value.entries) {
    OptionSpec part = spec;
    part.secret = spec.secret || names_credential(key.value);
    nested[key.value] = resolve_typed(inner, part, root);
  }
  return nested;
}

Options resolve_value(const ConfigValue& value, const OptionSpec& spec, const std::filesystem::path& root) {
  const bool scalar = value.kind == ConfigValue::Kind::Scalar;
  switch (spec.kind) {
    case OptionSpec::Kind::Text:
      if (scalar) return resolve_text(value, spec, root);
      wrong_kind(value, spec, "text");
    case OptionSpec::Kind::Integer:
      if (const auto number = scalar ? parse_integer(trim(resolve_text(value, spec, root))) : std::nullopt) {
        return *number;
      }
      wrong_kind(value, spec, "a whole number");
    case OptionSpec::Kind::Boolean:
      if (const auto truth = scalar ? parse_boolean(trim(resolve_text(value, spec, root))) : std::nullopt) {
        return *truth;
      }
      wrong_kind(value, spec, "true or false");
    case OptionSpec::Kind::List:
      if (scalar) return Options::array({resolve_text(value, spec, root)});
      if (value.kind != ConfigValue::Kind::List) wrong_kind(value, spec, "a list");
      break;
    case OptionSpec::Kind::Map:
      if (value.kind != ConfigValue::Kind::Map) wrong_kind(value, spec, "a map");
      break;
    case OptionSpec::Kind::Json:
      return resolve_typed(value, spec, root);
  }
  return resolve_nested(value, spec, root);
}

bool is_given(const ConfigValue* value) { return value != nullptr && value->kind != ConfigValue::Kind::Null; }

/// An error about any option shows its line, and in flow style the secrets are on that line too.
void register_written_secrets(const ConfigValue& value) {
  if (value.kind == ConfigValue::Kind::Scalar && value.text.find("${") == std::string::npos) {
    register_secret(value.text);
  }
  for (const auto& item : value.items) register_written_secrets(item);
  for (const auto& entry : value.entries) register_written_secrets(entry.value);
}

/// Each later group costs more to list, so it is asked only where the earlier ones lack the name.
ConnectorType find_connector(const project::Project& project, const Located<std::string>& name) {
  const std::function<std::vector<ConnectorType>()> groups[] = {
      [] { return std::vector{files_connector()}; }, database_connectors, [&] { return package_connectors(project); }};
  std::vector<std::string> names;
  for (const auto& group : groups) {
    for (auto& type : group()) {
      if (type.info.name == name.value) return std::move(type);
      names.push_back(type.info.name);
    }
  }
  throw Failure(kUnknownConnector, fmt::format("there is no connector `{}`", name.value), name.span,
                did_you_mean(name.value, names,
                             fmt::format("the connectors are {}; add others under `packages:` and run "
                                         "`headwater install`",
                                         quoted_list(names))));
}

}  // namespace

void check_option_names(const ConfigValue& written, const std::vector<OptionSpec>& specs, const Span& owner,
                        std::vector<std::string> other_keys) {
  std::vector<std::string> names;
  for (const auto& spec : specs) {
    names.push_back(spec.name);
    if (const auto* value = written.find(spec.name); value != nullptr && spec.secret) register_written_secrets(*value);
  }
  for (const auto& entry : written.entries) {
    if (std::ranges::find(names, entry.key.value) != names.end()) continue;
    other_keys.insert(other_keys.end(), names.begin(), names.end());
    throw Failure(kOption, fmt::format("unknown option `{}`", entry.key.value), entry.key.span,
                  did_you_mean(entry.key.value, other_keys,
                               names.empty() ? "remove it" : fmt::format("the options are {}", quoted_list(names))));
  }
  for (const auto& spec : specs) {
    if (!spec.required || is_given(written.find(spec.name))) continue;
    throw Failure(kOption, fmt::format("the option `{}` is missing", spec.name), owner.file ? owner : written.span,
                  spec.help.empty() ? "" : fmt::format("add `{}:`. {}", spec.name, spec.help));
  }
}

Options resolve_options(const ConfigValue& written, const std::vector<OptionSpec>& specs,
                        const std::filesystem::path& root) {
  check_option_names(written, specs);
  Options options = Options::object();
  for (const auto& spec : specs) {
    if (const auto* value = written.find(spec.name); is_given(value)) {
      options[spec.name] = resolve_value(*value, spec, root);
    }
  }
  return options;
}

const project::ConnectionSpec& find_connection(const project::Project& project, const std::string& name,
                                               const Span& used_at) {
  const auto& connections = project.settings.connections;
  if (const auto found = connections.find(name); found != connections.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, spec] : connections) names.push_back(known);
  throw Failure(kUnknownConnection, fmt::format("there is no connection `{}`", name), used_at,
                did_you_mean(name, names, "add it under `connections:` in headwater.yml"));
}

ConnectorType connector_type(const project::Project& project, const project::ConnectionSpec& connection) {
  ConnectorType type = find_connector(project, connection.connector);
  check_option_names(connection.options, type.info.connection_options, connection.name.span);
  return type;
}

std::unique_ptr<Connector> open_connection(const project::Project& project, const project::ConnectionSpec& connection) {
  const ConnectorType type = connector_type(project, connection);
  try {
    return type.open(resolve_options(connection.options, type.info.connection_options, project.root));
  } catch (Failure& failure) {
    if (!failure.diagnostic.span.file) failure.diagnostic.span = connection.name.span;
    throw;
  }
}

}  // namespace hw::connect
