target_link_libraries(hw_base PRIVATE dep::xxhash)
set_source_files_properties(src/base/install.cpp PROPERTIES COMPILE_DEFINITIONS "HEADWATER_VERSION=\"${PROJECT_VERSION}\"")
