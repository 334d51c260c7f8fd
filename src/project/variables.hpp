#pragma once

#include <string>

#include "project/settings.hpp"

namespace hw::project {

/// Throws a Failure unless `$name` can be a variable.
void check_variable_name(const Located<std::string>& name);

/// A YAML scalar or list as one typed literal, with `${NAME}` filled in. Throws a Failure at the value.
duck::Sql variable_literal(const ConfigValue& value);

/// `--var name=text` as a literal of the type that `declared` has. Throws a UsageError where it is not one.
duck::Sql overriding_literal(const std::string& name, const ConfigValue& declared, const std::string& text);

/// Whether the value holds a `${NAME}` that cannot be filled in.
bool is_unset(const ConfigValue& value);

}  // namespace hw::project
