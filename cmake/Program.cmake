# The program and what it carries. In the build folder, lib/headwater/ sits beside the program.
# Installed, it sits beside bin/. src/base/install.cpp looks in both places.

add_executable(headwater src/cli/main.cpp)
add_dependencies(headwater check_layers)
if(MIMALLOC AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_libraries(headwater PRIVATE -Wl,--push-state,--no-as-needed "${MIMALLOC}" -Wl,--pop-state)
endif()
target_link_libraries(headwater PRIVATE hw_cli)
# DT_RPATH, unlike DT_RUNPATH, also serves the bundled libraries' own dependencies.
target_link_options(headwater PRIVATE -Wl,--disable-new-dtags)
set_target_properties(headwater PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/lib/headwater;$ORIGIN/../lib/headwater")

set(resources "${CMAKE_BINARY_DIR}/lib/headwater")
file(MAKE_DIRECTORY "${resources}/extensions" "${resources}/python")
file(GLOB engine_files RELATIVE "${HEADWATER_ENGINE}" "${HEADWATER_ENGINE}/extensions/*")
foreach(file IN LISTS engine_files ITEMS libduckdb.so)
  file(CREATE_LINK "${HEADWATER_ENGINE}/${file}" "${resources}/${file}" COPY_ON_ERROR)
endforeach()
file(CREATE_LINK "${CMAKE_SOURCE_DIR}/python/headwater" "${resources}/python/headwater" SYMBOLIC)

if(SKBUILD)
  set(bin "${SKBUILD_SCRIPTS_DIR}")
  set(lib "${SKBUILD_DATA_DIR}/lib/headwater")
  set(licenses "${SKBUILD_METADATA_DIR}/licenses")
else()
  set(bin bin)
  set(lib lib/headwater)
  set(licenses share/doc/headwater)
  install(FILES LICENSE NOTICE.md DESTINATION "${licenses}")
endif()
install(TARGETS headwater RUNTIME DESTINATION "${bin}")
install(DIRECTORY "${HEADWATER_ENGINE}/extensions" DESTINATION "${lib}" PATTERN "tpc*" EXCLUDE)
install(DIRECTORY python/headwater DESTINATION "${lib}/python" PATTERN __pycache__ EXCLUDE)
include(cmake/Languages.cmake)
# Bundle every shared library but the C and C++ runtimes, each as one real file under the name that is asked for.
install(CODE "
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES \"$<TARGET_FILE:headwater>\" RESOLVED_DEPENDENCIES_VAR needed
       DIRECTORIES ${HEADWATER_UNPACKED} PRE_EXCLUDE_REGEXES \"^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc..)[.]so)\")
  cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${lib}\" OUTPUT_VARIABLE folder)
  foreach(library IN LISTS needed)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH \"\${library}\" real)
    file(COPY_FILE \"\${real}\" \"\$ENV{DESTDIR}\${folder}/\${name}\")
  endforeach()
  execute_process(COMMAND \"${Python3_EXECUTABLE}\" \"${CMAKE_SOURCE_DIR}/scripts/write_notices.py\"
                  \"${CMAKE_BINARY_DIR}/THIRD_PARTY.txt\" \"${CMAKE_BINARY_DIR}\" \"${HEADWATER_ENGINE}\" \${needed}
                  COMMAND_ERROR_IS_FATAL ANY)")
install(FILES "${CMAKE_BINARY_DIR}/THIRD_PARTY.txt" DESTINATION "${licenses}")
