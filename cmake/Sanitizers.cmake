# One program, fuzz_NAME, for each tests/fuzz/NAME.cpp. `make fuzz` builds them with clang.

file(GLOB fuzzer_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)

if(HEADWATER_DEVELOP)
  # Never built: it puts the files in the compile database, for clang-tidy.
  add_library(fuzzers_for_lint OBJECT EXCLUDE_FROM_ALL ${fuzzer_sources})
  target_link_libraries(fuzzers_for_lint PRIVATE hw_connect dep::minizip)
endif()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer-no-link")
  # The one parser below `connect` is compiled by itself, which spares the folders in between.
  add_library(fuzzed STATIC tests/fuzz/entry.cpp src/live/rpc.cpp)
  target_link_libraries(fuzzed PUBLIC hw_connect dep::minizip)

  add_custom_target(fuzzers)
  list(FILTER fuzzer_sources EXCLUDE REGEX "/entry\\.cpp$")
  foreach(file IN LISTS fuzzer_sources)
    cmake_path(GET file STEM name)
    add_executable(fuzz_${name} "${file}")
    target_precompile_headers(fuzz_${name} REUSE_FROM hw_headers)
    target_link_libraries(fuzz_${name} PRIVATE fuzzed -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()
