target_link_libraries(hw_duck PRIVATE dep::duckdb PUBLIC dep::simdjson)
