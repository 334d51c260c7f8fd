#pragma once

#include "run/languages/script.hpp"

namespace hw::run {

const ScriptRunner& typescript_runner();

}  // namespace hw::run
