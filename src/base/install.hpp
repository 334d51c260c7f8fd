#pragma once

#include <filesystem>
#include <string_view>

namespace hw {

std::string_view program_version();

std::filesystem::path program_path();

/// Holds `extensions/`, and `python/`: a PYTHONPATH entry with the `headwater` package and nothing else.
std::filesystem::path resource_directory();

/// The Python that the optional extras are installed in: $HEADWATER_PYTHON, else the one beside the program,
/// else `python3` on PATH.
std::filesystem::path python_interpreter();

}  // namespace hw
