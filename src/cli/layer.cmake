target_link_libraries(hw_cli PRIVATE dep::cli11)

# Each commands/NAME.cpp defines `Command NAME_command()`. This lists them for all_commands().
file(GLOB command_files CONFIGURE_DEPENDS src/cli/commands/*.cpp)
set(declarations "")
set(calls "")
foreach(file IN LISTS command_files)
  cmake_path(GET file STEM name)
  string(APPEND declarations "Command ${name}_command();\n")
  string(APPEND calls "${name}_command(), ")
endforeach()
file(CONFIGURE OUTPUT generated/all_commands.cpp CONTENT [[
#include "cli/command.hpp"
namespace hw::cli {
${declarations}
std::vector<Command> all_commands() { return {${calls}}; }
}
]])
target_sources(hw_cli PRIVATE "${CMAKE_BINARY_DIR}/generated/all_commands.cpp")

file(GLOB_RECURSE starter CONFIGURE_DEPENDS examples/shop/*.yml examples/shop/*.sql examples/shop/*.csv)
headwater_embed(hw_cli starter_project "${CMAKE_SOURCE_DIR}/examples/shop" ${starter})
