# One static library, hw_FOLDER, for each folder of src/. A folder's own needs go in its layer.cmake.

function(headwater_layers)
  set(above dep::fmt dep::json Threads::Threads)
  foreach(layer IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "src/${layer}/*.cpp")
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    if(NOT sources)
      continue()
    endif()
    add_library(hw_${layer} STATIC ${sources})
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
