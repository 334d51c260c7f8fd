target_link_libraries(hw_watch PRIVATE dep::httplib)
