# The builds behind `make fuzz` and `make test-tsan`, which need clang.

file(GLOB fuzzer_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)

if(HEADWATER_DEVELOP)
  # Never built: it puts the files in the compile database, for clang-tidy.
  add_library(fuzzers_for_lint OBJECT EXCLUDE_FROM_ALL ${fuzzer_sources})
  target_link_libraries(fuzzers_for_lint PRIVATE hw_connect)
endif()

# Without the optimizer, most of the compiler's time goes into these.
set(common_headers <algorithm> <chrono> <filesystem> <functional> <map> <mutex> <optional> <set> <thread>
                   <unordered_map> <variant> <fmt/core.h> <nlohmann/json.hpp>)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  target_precompile_headers(hw_base PRIVATE ${common_headers})
  get_directory_property(libraries BUILDSYSTEM_TARGETS)
  list(FILTER libraries INCLUDE REGEX "^hw_")
  list(REMOVE_ITEM libraries hw_base)
  foreach(library IN LISTS libraries)
    target_precompile_headers(${library} REUSE_FROM hw_base)
  endforeach()
endif()

# One program, fuzz_NAME, for each tests/fuzz/NAME.cpp. Only the parsers, and what they link, are compiled.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer-no-link")
  file(GLOB_RECURSE parsers CONFIGURE_DEPENDS src/base/*.cpp src/types/*.cpp src/project/*.cpp src/connect/process/*.cpp)
  list(APPEND parsers src/dbt/manifest.cpp src/dbt/warehouse.cpp)
  foreach(name c_types convert database error exact_text lexer query_outline references sql statement)
    list(APPEND parsers src/duck/${name}.cpp)
  endforeach()
  add_library(fuzzed STATIC ${parsers} tests/fuzz/entry.cpp)
  target_include_directories(fuzzed PUBLIC src)
  target_link_libraries(fuzzed PUBLIC dep::duckdb dep::fmt dep::json dep::simdjson dep::xxhash dep::yaml)
  target_precompile_headers(fuzzed PRIVATE ${common_headers})

  add_custom_target(fuzzers)
  list(FILTER fuzzer_sources EXCLUDE REGEX "/entry\\.cpp$")
  foreach(file IN LISTS fuzzer_sources)
    cmake_path(GET file STEM name)
    add_executable(fuzz_${name} "${file}")
    target_precompile_headers(fuzz_${name} REUSE_FROM fuzzed)
    target_link_libraries(fuzz_${name} PRIVATE fuzzed -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()
