#pragma once

#include <vector>

#include "analysis/analysis.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// A place where a statement reads a file: `read_csv('x.csv')`, or `FROM 'x.csv'`.
struct FileCall {
  std::size_t offset = 0;
  FileRead read;      ///< without its columns
  std::string alias;  ///< what DuckDB calls the table where the query gives it no name
};

std::vector<FileCall> find_file_calls(std::string_view statement);

/// Loads the bundled extensions that these readers need, which DuckDB would otherwise try to download.
void load_reader_extensions(duck::Connection& connection, std::string_view statement);

}  // namespace hw::analysis
