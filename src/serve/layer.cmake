target_link_libraries(hw_serve PRIVATE dep::httplib)

set(web_output "${CMAKE_BINARY_DIR}/web")
file(GLOB web_settings CONFIGURE_DEPENDS web/*.json web/*.ts web/*.html)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
add_custom_command(OUTPUT "${web_output}/index.html" DEPENDS ${web_settings} ${web_sources} scripts/build_web.py
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/scripts/build_web.py" "${web_output}/index.html" "${cache}"
  COMMENT "Building the explorer" VERBATIM)
headwater_embed(hw_serve explorer_files "${web_output}" "${web_output}/index.html")
headwater_embed(hw_serve openapi_files "${CMAKE_SOURCE_DIR}/docs" "${CMAKE_SOURCE_DIR}/docs/openapi.json")
