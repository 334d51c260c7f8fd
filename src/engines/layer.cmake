target_link_libraries(hw_engines PRIVATE dep::httplib)
