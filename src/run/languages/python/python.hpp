#pragma once

#include "run/languages/script.hpp"

namespace hw::run {

const ScriptRunner& python_runner();

}  // namespace hw::run
