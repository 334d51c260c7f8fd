# The builds behind `make fuzz` and `make test-tsan`, which need clang.

file(GLOB fuzzer_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)

if(HEADWATER_DEVELOP)
  # Never built: it puts the files in the compile database, for clang-tidy.
  add_library(fuzzers_for_lint OBJECT EXCLUDE_FROM_ALL ${fuzzer_sources})
  target_link_libraries(fuzzers_for_lint PRIVATE hw_connect)
endif()

# One program, fuzz_NAME, for each tests/fuzz/NAME.cpp. Only the parsers, and what they link, are compiled.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer-no-link")
  file(GLOB_RECURSE parsers CONFIGURE_DEPENDS src/base/*.cpp src/types/*.cpp src/project/*.cpp src/connect/process/*.cpp)
  list(APPEND parsers src/connect/change_log/pgoutput.cpp src/dbt/manifest.cpp src/dbt/warehouse.cpp)
  foreach(name c_types convert database error exact_text lexer query_outline references sql statement)
    list(APPEND parsers src/duck/${name}.cpp)
  endforeach()
  add_library(fuzzed STATIC ${parsers} tests/fuzz/entry.cpp)
  target_include_directories(fuzzed PUBLIC src)
  target_compile_definitions(fuzzed PRIVATE "HEADWATER_VERSION=\"${PROJECT_VERSION}\"")
  target_link_libraries(fuzzed PUBLIC dep::duckdb dep::fmt dep::json dep::simdjson dep::xxhash dep::yaml)
  target_precompile_headers(fuzzed PRIVATE ${HEADWATER_COMMON_HEADERS})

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
