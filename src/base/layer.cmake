target_link_libraries(hw_base PRIVATE dep::xxhash)
target_compile_definitions(hw_base PRIVATE "HEADWATER_VERSION=\"${PROJECT_VERSION}\"")
