target_link_libraries(hw_project PRIVATE dep::yaml)
