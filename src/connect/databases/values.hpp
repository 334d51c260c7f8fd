#pragma once

#include "connect/databases/session.hpp"

namespace hw::connect::databases {

/// What stands for a number that the database gives no precision.
Type default_decimal();

/// A column for numbers wider than any DECIMAL, which keeps `scale` digits after the point.
RemoteColumn wide_number(std::optional<int> scale);

/// A column whose values pass as `type` itself.
RemoteColumn exact_column(const Type& type);

/// Whether the database, having no `type` of its own, keeps such values in a column like this one: a UUID or a DATE
/// as text, a STRUCT as JSON, a BOOLEAN as a number.
bool stands_in_for(const Session& session, const RemoteColumn& column, const Type& type);

/// The type that a destination's column has for a writer that offers `offered`.
Type accepted_type(const Session& session, const RemoteColumn& column, const Type& offered);

/// The column `from` as a `wire` value. Evaluating it fails for a value that the database would change, but where
/// `mode` is Explicit it may round.
Sql to_wire(const Session& session, const Column& from, const RemoteColumn& to, CastMode mode);

/// The column `from`, which a scan gave, as a `to` value. Evaluating it fails for a value that would change.
Sql from_wire(const Column& from, const Type& to);

/// An expression that fails, saying that `column` holds `value` and why that will not do.
Sql refuse_value(const std::string& column, const Sql& value, const std::string& reason);

}  // namespace hw::connect::databases
