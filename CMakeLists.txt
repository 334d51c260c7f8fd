cmake_minimum_required(VERSION 3.25)

file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(headwater VERSION ${version} LANGUAGES C CXX)

option(HEADWATER_DEVELOP "Build the tests" OFF)
option(HEADWATER_WERROR "Treat warnings as errors" ${HEADWATER_DEVELOP})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

# These work byte by byte, or node by node of a plan. The others wait for DuckDB, and -O2 would only slow their build.
set(HEADWATER_HOT_LAYERS base types duck lineage connect)
# Each folder may include only from those before it.
headwater_layers(base types duck project lineage slice dbt connect lake engines analysis diff run report live serve lsp mcp watch cli)

include(cmake/Program.cmake)
if(HEADWATER_DEVELOP)
  include(cmake/Tests.cmake)
endif()
include(cmake/Sanitizers.cmake)
