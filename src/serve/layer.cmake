# Debian compiles cpp-httplib apart from its header, with definitions that change its classes. pkg-config has them.
headwater_dependency(httplib HEADER httplib.h GIT yhirose/cpp-httplib TAG v0.11.4 INCLUDE .)
target_link_libraries(hw_serve PRIVATE dep::httplib)
find_library(HTTPLIB_LIBRARY cpp-httplib)
if(httplib_INCLUDE AND HTTPLIB_LIBRARY)
  cmake_path(REPLACE_FILENAME HTTPLIB_LIBRARY pkgconfig/cpp-httplib.pc OUTPUT_VARIABLE httplib_package)
  file(READ "${httplib_package}" httplib_flags)
  string(REGEX MATCHALL "CPPHTTPLIB_[A-Z_]+" httplib_definitions "${httplib_flags}")
  target_compile_definitions(hw_serve PRIVATE ${httplib_definitions})
  target_link_libraries(hw_serve PRIVATE "${HTTPLIB_LIBRARY}")
endif()

set(web_output "${CMAKE_BINARY_DIR}/web")
file(GLOB web_settings CONFIGURE_DEPENDS web/*.json web/*.ts web/*.html)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
add_custom_command(OUTPUT "${web_output}/index.html" DEPENDS ${web_settings} ${web_sources} scripts/build_web.py
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/scripts/build_web.py" "${web_output}/index.html" "${cache}"
  COMMENT "Building the explorer" VERBATIM)
headwater_embed(hw_serve explorer_files "${web_output}" "${web_output}/index.html")
headwater_embed(hw_serve openapi_files "${CMAKE_SOURCE_DIR}/docs" "${CMAKE_SOURCE_DIR}/docs/openapi.json")
