#pragma once

#include <optional>

#include "analysis/compile/compiler.hpp"
#include "duck/statement.hpp"

namespace hw::analysis {

/// Throws a Failure unless the script is CREATE TEMP statements and then one query. `file` places an empty one.
void check_query_script(const Script& script, const SourcePtr& file, bool is_view);

/// Throws a Failure unless each statement leaves every lake table but `table` alone.
void check_manual_script(const Script& script, const SourcePtr& file, const RelationName& table);

bool names_table(const duck::StatementOutline& statement, const RelationName& table);

/// Whether a manual script has a CREATE TABLE for its own table. If not, the table is created from `@schema`.
bool creates_table(const Script& script, const RelationName& table);

/// The statements that remove a script's temporary objects.
std::vector<duck::Sql> drop_temporaries(const Script& script);

}  // namespace hw::analysis
