headwater_embed(hw_mcp tool_files "${CMAKE_SOURCE_DIR}/src/mcp" "${CMAKE_SOURCE_DIR}/src/mcp/tools.json")
