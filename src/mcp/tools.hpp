#pragma once

#include <cstddef>
#include <string>

#include "live/rpc.hpp"
#include "mcp/server.hpp"

namespace hw::mcp {

using live::Json;

/// The part of each list that is asked for.
struct Page {
  std::size_t offset = 0;
  std::size_t limit = 0;
};

/// `arguments` fit the tool's schema in tools.json. The answer's lists are whole, or for a query, start at the page.
Json call_tool(Services& services, const std::string& name, const Json& arguments, const Page& page);

/// In a process of its own, which can be ended whatever DuckDB is doing.
Json run_query(const Services& services, const std::string& sql, const Page& page);

}  // namespace hw::mcp
