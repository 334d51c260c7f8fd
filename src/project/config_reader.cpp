#include "project/config_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/text.hpp"

namespace hw::project {

const Code kBadValue{"HW0004", "a setting has the wrong kind of value",
                     "The key is known, but its value is not one that it takes: a list in place of a name, say. The "
                     "message says what is expected."};

const Code kMissingKey{"HW0005", "a required setting is missing",
                       "A project needs `name`, a connection needs `connector`, and a source needs `connection`."};

namespace {

const Code kUnknownKey{"HW0003", "a setting is unknown",
                       "The key is not one that this part of the file takes, so it would have had no effect. Check its "
                       "spelling and its indentation. Top-level keys of headwater.yml that start with `x-` are free "
                       "for YAML anchors."};

const Code kEnvironment{"HW0006", "an environment variable is unset or malformed",
                        "`${NAME}` reads the environment, and fails where the value is needed if NAME is unset. "
                        "`${NAME:-default}` takes the default if NAME is unset or empty. `$${` stands for `${`."};

using Kind = ConfigValue::Kind;

std::string_view kind_in_words(const ConfigValue& value) {
  if (value.kind == Kind::List) return "a list";
  if (value.kind == Kind::Map) return "a map";
  return value.text.empty() ? "empty" : "a single value";
}

/// `reference` is what stands between `${` and `}`.
std::string look_up(std::string_view reference, const Span& span) {
  const auto separator = reference.find(":-");
  const std::string name(reference.substr(0, separator));
  if (!is_plain_name(name)) {
    throw Failure(kEnvironment, "`${` is not followed by a variable's name and `}`", span,
                  "write ${NAME} or ${NAME:-default}, or $${ for the characters themselves");
  }
  const char* value = std::getenv(name.c_str());
  if (separator != std::string_view::npos && (value == nullptr || *value == '\0')) {
    return std::string(reference.substr(separator + 2));
  }
  if (value != nullptr) return value;
  throw Failure(kEnvironment, fmt::format("the environment variable {} is not set", name), span,
                fmt::format("set it, or give a default: ${{{}:-default}}", name));
}

}  // namespace

const ConfigValue* ConfigValue::find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries, [&](const ConfigEntry& entry) { return entry.key.value == key; });
  return found == entries.end() ? nullptr : &found->value;
}

std::string expand_environment(const ConfigValue& scalar) {
  std::string result;
  std::string_view rest = scalar.text;
  for (auto start = rest.find("${"); start != std::string_view::npos; start = rest.find("${")) {
    result += rest.substr(0, start);
    if (start > 0 && rest[start - 1] == '$') {
      result += '{';
      rest.remove_prefix(start + 2);
      continue;
    }
    const auto end = rest.find('}', start);
    result += look_up(end == std::string_view::npos ? "" : rest.substr(start + 2, end - start - 2), scalar.span);
    rest.remove_prefix(end + 1);
  }
  return result.append(rest);
}

const std::vector<ConfigEntry>& entries_of(const ConfigValue& map, std::string_view what) {
  if (map.kind == Kind::Map || map.kind == Kind::Null) return map.entries;
  throw Failure(kBadValue, fmt::format("{} must be a map, but it is {}", what, kind_in_words(map)), map.span,
                "write `key: value`, with a space after the colon, one to a line");
}

std::vector<ConfigValue> items_of(const ConfigValue& list) {
  return list.kind == Kind::List || list.kind == Kind::Null ? list.items : std::vector{list};
}

Located<std::string> text_of(const ConfigValue& scalar, std::string_view what) {
  if (scalar.kind == Kind::Scalar && !scalar.text.empty()) return {scalar.text, scalar.span};
  throw Failure(kBadValue, fmt::format("{} must be a single value, but it is {}", what, kind_in_words(scalar)),
                scalar.span, "write one value after the colon, in quotes if it holds `: `, `#`, a bracket or a brace");
}

bool boolean_of(const ConfigValue& scalar, std::string_view what) {
  if (iequals(scalar.text, "true")) return true;
  if (iequals(scalar.text, "false")) return false;
  throw Failure(kBadValue, fmt::format("{} must be true or false", what), scalar.span, "write `true` or `false`");
}

const ConfigValue& required(const ConfigValue& map, std::string_view key, std::string_view what, const Span& at) {
  if (const ConfigValue* value = map.find(key)) return *value;
  for (const auto& entry : entries_of(map, what)) {
    if (closest(entry.key.value, {std::string(key)})) throw Failure(unknown_key(entry.key, what, {std::string(key)}));
  }
  throw Failure(kMissingKey, fmt::format("{} has no `{}`", what, key), at, fmt::format("add `{}: ...`", key));
}

Diagnostic unknown_key(const Located<std::string>& key, std::string_view what, const std::vector<std::string>& known) {
  return error(kUnknownKey, fmt::format("`{}` is not a key of {}", key.value, what), key.span,
               choose_from(key.value, known));
}

void check_keys(const ConfigValue& map, std::string_view what, const std::vector<std::string>& known,
                Diagnostics& diagnostics) {
  for (const auto& entry : entries_of(map, what)) {
    if (std::ranges::count(known, entry.key.value) == 0) diagnostics.push_back(unknown_key(entry.key, what, known));
  }
}

std::string choose_from(std::string_view word, const std::vector<std::string>& choices) {
  if (choices.size() == 1) return did_you_mean(word, choices, "the only choice is " + quoted_list(choices));
  return did_you_mean(word, choices, choices.empty() ? "remove it" : "the choices are " + quoted_list(choices));
}

bool is_plain_name(std::string_view text) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_part);
}

}  // namespace hw::project
