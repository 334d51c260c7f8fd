#pragma once

#include <vector>

#include "connect/files/destination.hpp"
#include "connect/files/storage.hpp"

namespace hw::connect::files {

/// The files that earlier deliveries left.
std::vector<std::string> delivered_files(duck::Connection& duck, const Storage& storage,
                                         const Destination& destination);

/// Writes every file aside first, so that a failure in the rows leaves the destination as it was.
void deliver(duck::Connection& duck, const Storage& storage, const WriteRequest& request);

}  // namespace hw::connect::files
