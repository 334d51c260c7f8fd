#pragma once

#include <string>

#include "live/compiled.hpp"
#include "live/drafts.hpp"
#include "serve/http.hpp"
#include "serve/lake_reader.hpp"

namespace hw::serve {

/// What the routes answer from.
struct Services {
  live::WatchedProject project;
  live::DraftChecker drafts;
  LakeReader lake;
};

/// The JSON text for a route of docs/openapi.json. Throws a Refusal where the request is at fault.
std::string answer(Services& services, const Request& request);

}  // namespace hw::serve
