#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/process.hpp"

namespace hw {

std::string_view program_version();

std::filesystem::path program_path();

/// Holds `extensions/`, and `python/`: a PYTHONPATH entry with the `headwater` package and nothing else.
std::filesystem::path resource_directory();

/// The Python that the optional extras are installed in: $HEADWATER_PYTHON, else the one beside the program,
/// else `python3` on PATH.
std::filesystem::path python_interpreter();

/// `python -m module`, with Headwater's own package within reach.
ProcessSpec python_module(const std::filesystem::path& python, const std::string& module,
                          const std::filesystem::path& directory);

/// The one beside the program or beside that Python, else `uv` on PATH.
std::string find_uv();

}  // namespace hw
