#pragma once

#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "live/compiled.hpp"

namespace hw::serve {

/// The application, as one HTML file.
std::string_view explorer_page();

std::string_view openapi_document();

/// The application with a project inside it. It holds no table data: no rows, and no message that may quote one.
/// A lake that cannot be read is left out, with a warning in `diagnostics`.
std::string offline_page(const live::Compiled& compiled, bool may_connect, Diagnostics& diagnostics);

}  // namespace hw::serve
