# DuckDB, as pins.json names it, and the C++ libraries: the system's, else Debian's unpacked here, else a pinned source.

include(FetchContent)
find_package(Threads REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(cache "$ENV{HEADWATER_CACHE}")
if(NOT cache)
  set(cache "${CMAKE_BINARY_DIR}/downloads")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pins.json)
execute_process(
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/scripts/fetch_engine.py" "${cache}"
  OUTPUT_VARIABLE HEADWATER_ENGINE OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_library(dep::duckdb SHARED IMPORTED)
set_target_properties(dep::duckdb PROPERTIES
  IMPORTED_LOCATION "${HEADWATER_ENGINE}/libduckdb.so" IMPORTED_SONAME libduckdb.so
  INTERFACE_INCLUDE_DIRECTORIES "${HEADWATER_ENGINE}/include")

execute_process(COMMAND "${CMAKE_SOURCE_DIR}/scripts/unpack_libraries.sh" "${CMAKE_BINARY_DIR}/debian")
if(EXISTS "${CMAKE_BINARY_DIR}/debian/usr")
  list(APPEND CMAKE_PREFIX_PATH "${CMAKE_BINARY_DIR}/debian/usr")
  set(HEADWATER_UNPACKED "${CMAKE_BINARY_DIR}/debian/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
  add_link_options("LINKER:-rpath-link,${HEADWATER_UNPACKED}")
endif()

# Defines dep::NAME. HEADER finds the system's copy, and LIBRARY its compiled part, static where there is one.
# Without them the source at GIT and TAG is used: its folder INCLUDE, and the files SOURCES.
function(headwater_dependency name)
  cmake_parse_arguments(arg "" "HEADER;LIBRARY;GIT;TAG;INCLUDE" "SOURCES;DEFINES" ${ARGN})
  find_path(${name}_INCLUDE "${arg_HEADER}")
  add_library(dep_${name} INTERFACE)
  add_library(dep::${name} ALIAS dep_${name})
  target_compile_definitions(dep_${name} INTERFACE ${arg_DEFINES})
  if(${name}_INCLUDE)
    target_include_directories(dep_${name} SYSTEM INTERFACE "${${name}_INCLUDE}")
    if(arg_LIBRARY)
      find_library(${name}_LIBRARY NAMES "lib${arg_LIBRARY}.a" "${arg_LIBRARY}" REQUIRED)
      target_link_libraries(dep_${name} INTERFACE "${${name}_LIBRARY}")
    endif()
    return()
  endif()
  FetchContent_Declare(${name} GIT_REPOSITORY "https://github.com/${arg_GIT}.git" GIT_TAG "${arg_TAG}"
                       GIT_SUBMODULES "" SOURCE_SUBDIR not-built)
  FetchContent_MakeAvailable(${name})
  set(root "${${name}_SOURCE_DIR}")
  target_include_directories(dep_${name} SYSTEM INTERFACE "${root}/${arg_INCLUDE}")
  if(arg_SOURCES)
    list(TRANSFORM arg_SOURCES PREPEND "${root}/")
    file(GLOB sources ${arg_SOURCES})
    add_library(dep_${name}_code STATIC ${sources})
    target_include_directories(dep_${name}_code PRIVATE "${root}/${arg_INCLUDE}")
    target_link_libraries(dep_${name} INTERFACE dep_${name}_code)
  endif()
endfunction()

headwater_dependency(fmt HEADER fmt/core.h LIBRARY fmt GIT fmtlib/fmt TAG 9.1.0 INCLUDE include SOURCES src/format.cc)
headwater_dependency(yaml HEADER yaml-cpp/yaml.h LIBRARY yaml-cpp GIT jbeder/yaml-cpp TAG yaml-cpp-0.7.0
                     INCLUDE include SOURCES src/*.cpp)
headwater_dependency(simdjson HEADER simdjson.h LIBRARY simdjson GIT simdjson/simdjson TAG v3.0.1
                     INCLUDE singleheader SOURCES singleheader/simdjson.cpp)
headwater_dependency(json HEADER nlohmann/json.hpp GIT nlohmann/json TAG v3.11.2 INCLUDE include)
headwater_dependency(cli11 HEADER CLI/CLI.hpp GIT CLIUtils/CLI11 TAG v2.1.2 INCLUDE include)
headwater_dependency(xxhash HEADER xxhash.h GIT Cyan4973/xxHash TAG v0.8.1 INCLUDE .)
headwater_dependency(cereal HEADER cereal/cereal.hpp GIT USCiLab/cereal TAG v1.3.2 INCLUDE include)

# DuckDB's planner spends a quarter of its time in glibc's malloc. Without mimalloc the program is only slower.
find_library(MIMALLOC mimalloc)
