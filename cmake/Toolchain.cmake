# Compiler flags, and the tools that make a rebuild quick where they are installed.

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, checkouts in different folders and pip's builds share compiled objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${CMAKE_SOURCE_DIR}" CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
endif()

find_program(MOLD mold)
if(MOLD AND HEADWATER_DEVELOP)
  add_link_options(-fuse-ld=mold)
endif()

# Designated initializers leave fields at their defaults on purpose. GCC 12 reports the last four
# falsely inside the standard library once it optimizes.
set(HEADWATER_WARNINGS -Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND HEADWATER_WARNINGS -Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow -Wno-array-bounds)
  # It takes each source of a unit for a header.
  list(APPEND HEADWATER_WARNINGS -Wno-subobject-linkage)
endif()
if(HEADWATER_WERROR)
  list(APPEND HEADWATER_WARNINGS -Werror)
endif()
