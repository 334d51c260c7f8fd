#include "project/secrets.hpp"

#include <string>
#include <string_view>

#include "base/credentials.hpp"
#include "base/redact.hpp"

namespace hw::project {
namespace {

void register_scalar(const ConfigValue& scalar, bool is_credential) {
  if (scalar.text.find("${") == std::string::npos) return;
  std::string text;
  try {
    text = expand_environment(scalar);
  } catch (const Failure&) {
    return;  // an unset variable is an error only where it is needed
  }
  if (is_credential) register_secret(text);
  for (const auto& [begin, end] : find_credentials(text)) register_secret(text.substr(begin, end - begin));
}

void register_value(const ConfigValue& value, bool is_credential) {
  if (value.kind == ConfigValue::Kind::Scalar) register_scalar(value, is_credential);
  for (const auto& item : value.items) register_value(item, is_credential);
  for (const auto& [key, inner] : value.entries) {
    register_value(inner,
                   is_credential || names_credential(key.value) || key.value == "credentials" || key.value == "key_id");
  }
}

/// `scope` is the whole file, or one target.
void register_scope(const ConfigValue& scope) {
  if (const ConfigValue* catalog = scope.find("catalog")) register_value(*catalog, false);
  for (const std::string_view key : {"connections", "engines"}) {
    const ConfigValue* section = scope.find(key);
    if (section == nullptr) continue;
    for (const auto& named : section->entries) register_value(named.value, false);
  }
}

}  // namespace

void register_environment_secrets(const ConfigValue& file) {
  register_scope(file);
  if (const ConfigValue* alerts = file.find("alerts")) register_value(*alerts, false);
  if (const ConfigValue* targets = file.find("targets")) {
    for (const auto& target : targets->entries) register_scope(target.value);
  }
}

}  // namespace hw::project
