# `erase` has SQLite rewrite a catalog. SQLite's own repository has no sqlite3.c, and that of DuckDB's extension does.
headwater_dependency(sqlite HEADER sqlite3.h LIBRARY sqlite3 GIT duckdb/duckdb-sqlite
                     TAG 96e451c043afa40ee39b7581009ba0c72a523a12 INCLUDE src/sqlite SOURCES src/sqlite/sqlite3.c)
target_link_libraries(hw_lake PRIVATE dep::cereal dep::sqlite ${CMAKE_DL_LIBS})
