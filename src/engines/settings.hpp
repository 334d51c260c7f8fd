#pragma once

#include <string>

#include "duck/database.hpp"
#include "project/project.hpp"

namespace hw::engines {

/// An entry of `engines:`, ready to use.
struct Engine {
  std::string name;
  std::string remote;
  std::string staging;  ///< an absolute path or an s3:// URL, with no slash at its end
};

/// Reports what is wrong with each entry of `engines:`. Reads no environment variable.
void check_engines(const project::Project& project, Diagnostics& diagnostics);

/// Lets `duck`'s database reach the staging folder, and registers what is secret in `remote`. Throws a Failure.
Engine open_engine(duck::Connection& duck, const project::Project& project, const std::string& name);

}  // namespace hw::engines
