#pragma once

#include "live/compiled.hpp"
#include "live/drafts.hpp"

namespace hw::mcp {

/// What the tools answer from.
struct Services {
  live::WatchedProject project;
  live::DraftChecker drafts;
  /// Starts this program so that it calls `answer_query`.
  ProcessSpec query_worker;
  Duration query_time;
};

/// Speaks the Model Context Protocol on standard input and output, until the input ends.
void serve(Services& services);

/// The query worker's side: answers one line of standard input with a line of JSON.
void answer_query(const project::Project& project);

}  // namespace hw::mcp
