# One static library, hw_FOLDER, for each folder of src/. A folder's own needs go in its layer.cmake.

# Most of the compiler's time goes into headers, so a folder's sources are compiled a few at a time, as one unit.
# A file's private names must therefore be unique in its namespace, which `make lint` checks.
set(HEADWATER_UNIT_SIZE 9 CACHE STRING "The most source files that are compiled as one unit")

set(HEADWATER_COMMON_HEADERS <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <set>
                             <thread> <unordered_map> <variant> <fmt/core.h> <nlohmann/json.hpp>)

# Sets OUT to the units, named NAME_N.cpp, that include the given sources. They name them relative to ROOT, unlike
# CMake's own unity files, so that checkouts share their objects through ccache.
function(headwater_units out name root)
  list(LENGTH ARGN count)
  math(EXPR groups "(${count} + ${HEADWATER_UNIT_SIZE} - 1) / ${HEADWATER_UNIT_SIZE}")
  set(units "")
  foreach(group RANGE 1 ${groups})
    math(EXPR first "(${group} - 1) * ${count} / ${groups}")
    math(EXPR length "${group} * ${count} / ${groups} - ${first}")
    list(SUBLIST ARGN ${first} ${length} members)
    set(text "")
    foreach(member IN LISTS members)
      cmake_path(RELATIVE_PATH member BASE_DIRECTORY "${CMAKE_SOURCE_DIR}/${root}")
      string(APPEND text "#include \"${member}\"\n")
    endforeach()
    file(CONFIGURE OUTPUT "units/${name}_${group}.cpp" CONTENT "${text}")
    list(APPEND units "${CMAKE_BINARY_DIR}/units/${name}_${group}.cpp")
  endforeach()
  set(${out} ${units} PARENT_SCOPE)
endfunction()

function(headwater_layers)
  set(above dep::fmt dep::json Threads::Threads)
  # A library of its own, so that no folder waits for another to be compiled.
  file(CONFIGURE OUTPUT generated/headers.cpp CONTENT "")
  add_library(hw_headers OBJECT EXCLUDE_FROM_ALL "${CMAKE_BINARY_DIR}/generated/headers.cpp")
  target_link_libraries(hw_headers PRIVATE ${above})
  target_precompile_headers(hw_headers PRIVATE ${HEADWATER_COMMON_HEADERS})
  foreach(layer IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "src/${layer}/*.cpp")
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    if(NOT sources)
      continue()
    endif()
    headwater_units(units ${layer} src ${sources})
    add_library(hw_${layer} STATIC ${units})
    if(NOT layer IN_LIST HEADWATER_HOT_LAYERS)
      target_compile_options(hw_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
    endif()
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
      target_precompile_headers(hw_${layer} REUSE_FROM hw_headers)
    endif()
    target_include_directories(hw_${layer} PUBLIC src)
    target_compile_options(hw_${layer} PUBLIC ${HEADWATER_WARNINGS})
    target_link_libraries(hw_${layer} PUBLIC ${above})
    file(GLOB extra CONFIGURE_DEPENDS "src/${layer}/layer.cmake")
    if(extra)
      include("${extra}")
    endif()
    set(above hw_${layer})
  endforeach()

  file(GLOB_RECURSE files CONFIGURE_DEPENDS src/*.cpp src/*.hpp)
  add_custom_command(OUTPUT layers.checked DEPENDS ${files} scripts/check_layers.py
    COMMAND "${Python3_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/scripts/check_layers.py" "${CMAKE_SOURCE_DIR}/src" ${ARGN}
    COMMAND "${CMAKE_COMMAND}" -E touch layers.checked
    COMMENT "Checking that each folder includes only from those above it" VERBATIM)
  add_custom_target(check_layers DEPENDS layers.checked)
endfunction()
