#pragma once

#include <string>
#include <vector>

#include "engines/engine.hpp"

/// Writes DuckDB's bound plan as Spark SQL. The plan has every name resolved, every macro expanded and every cast
/// spelled out, so nothing is left to Spark's own rules of coercion.
namespace hw::engines::spark {

/// As `Engine::translate`. The query needs the settings of python/headwater/spark.py.
Translation translate(duck::Connection& connection, const std::string& timezone, const std::vector<duck::Sql>& setup,
                      const duck::Sql& query);

/// Spark's name for a type. Throws Unsupported where it has none that holds the same values.
std::string type_name(const Type& type);

}  // namespace hw::engines::spark
