target_link_libraries(hw_analysis PRIVATE dep::cereal)
