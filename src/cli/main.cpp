#include "cli/command.hpp"

int main(int argc, char** argv) { return static_cast<int>(hw::cli::run_program(argc, argv)); }
