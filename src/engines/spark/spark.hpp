#pragma once

#include "engines/engine.hpp"

namespace hw::engines::spark {

const Engine& engine();

}  // namespace hw::engines::spark
