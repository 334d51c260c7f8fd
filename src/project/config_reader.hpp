#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/interrupt.hpp"
#include "project/config_value.hpp"

/// Reads YAML values by their expected shape. `what` names the value in the Failure thrown for any other shape.
namespace hw::project {

extern const Code kBadValue;
extern const Code kMissingKey;

/// Runs `read`, and turns its Failure into a diagnostic, so that one mistake does not hide the next.
template <class Read>
bool attempt(Diagnostics& diagnostics, Read read) {
  try {
    read();
    return true;
  } catch (const Interrupted&) {
    throw;
  } catch (const Failure& failure) {
    diagnostics.push_back(failure.diagnostic);
    return false;
  }
}

/// An absent value counts as an empty map.
const std::vector<ConfigEntry>& entries_of(const ConfigValue& map, std::string_view what);
/// An absent value counts as an empty list, and any other as a list of one.
std::vector<ConfigValue> items_of(const ConfigValue& list);
/// A scalar that is not empty.
Located<std::string> text_of(const ConfigValue& scalar, std::string_view what);
bool boolean_of(const ConfigValue& scalar, std::string_view what);
const ConfigValue& required(const ConfigValue& map, std::string_view key, std::string_view what, const Span& at);

Diagnostic unknown_key(const Located<std::string>& key, std::string_view what, const std::vector<std::string>& known);
/// Reports each key of `map` that is not `known`.
void check_keys(const ConfigValue& map, std::string_view what, const std::vector<std::string>& known,
                Diagnostics& diagnostics);

/// A suggestion for `word`, or else the list of `choices`.
std::string choose_from(std::string_view word, const std::vector<std::string>& choices);

/// Whether `text` is ASCII letters, digits and underscores, and does not start with a digit.
bool is_plain_name(std::string_view text);

}  // namespace hw::project
