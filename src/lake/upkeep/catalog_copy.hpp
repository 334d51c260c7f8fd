#pragma once

#include "lake/lake.hpp"

namespace hw::lake {

/// Makes one catalog a copy of another, as that is at one moment, in one transaction. Either may be in SQLite or in
/// PostgreSQL. `from` is attached beside `to`, which keeps its own data path, and must be opened again to be queried.
void copy_catalog(const Lake& from, const Lake& to, const duck::Database& database);

}  // namespace hw::lake
