#pragma once

#include "run/languages/script.hpp"

namespace hw::run {

const ScriptRunner& bash_runner();

}  // namespace hw::run
