#pragma once

#include <filesystem>
#include <functional>

#include "project/project.hpp"

namespace hw::lsp {

struct ServerOptions {
  /// Gives the folder of the project at or above a folder, and enters it. Throws a Failure where there is none.
  std::function<std::filesystem::path(const std::filesystem::path& near)> enter_project;
  project::LoadOptions load;
  bool offline = false;
};

/// Speaks the Language Server Protocol on standard input and output. True where the client shut it down in order.
bool serve(const ServerOptions& options);

}  // namespace hw::lsp
