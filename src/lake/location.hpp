#pragma once

#include <filesystem>
#include <string>
#include <variant>

#include "duck/database.hpp"
#include "project/project.hpp"

namespace hw::lake {

struct PostgresCatalog {
  std::string url;

  bool operator==(const PostgresCatalog&) const = default;
};

/// A SQLite file, or a PostgreSQL database.
using Catalog = std::variant<std::filesystem::path, PostgresCatalog>;

/// Registers a URL's password as a secret. Throws a Failure at the setting where it is neither.
Catalog catalog_of(const project::Project& project);

/// The folder or URL of the data files, with a slash at its end. Lets `duck`'s database reach it.
std::string open_data_path(duck::Connection& duck, const project::Project& project, const Catalog& catalog);

}  // namespace hw::lake
