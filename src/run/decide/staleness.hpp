#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "run/decide/facts.hpp"

namespace hw::run {

/// What a node would be written from now, and how that differs from its last write.
struct Assessment {
  lake::Fingerprint fingerprint;
  /// Why equal fingerprints prove nothing, if they do not.
  std::optional<std::string> doubt;
  /// Empty where the table is up to date.
  std::vector<std::string> reasons;
  /// Writing the same rows again would repeat them, and after an upgrade only the rows can tell whether they are.
  bool may_repeat_last_write = false;
};

/// The node must be Bound.
Assessment assess(const Context& context, NodeId id, const SourceFacts& source);

/// For each table that a node reads, the version of just what it reads there.
using InputVersionMap = std::map<std::string, std::string>;
InputVersionMap input_versions(const Context& context, NodeId id);

/// The versions of a table or view once it is written as assessed.
lake::Versions versions_after(const Context& context, NodeId id, const Assessment& assessment);

/// Works out `Context::view_versions` for a view that this run leaves as it is stored.
void follow_view(Context& context, NodeId id);

/// Covers a test's SQL and all that it reads. Nothing where it may come out differently even so.
std::optional<Hash> test_fingerprint(const Context& context, const analysis::Test& test);

}  // namespace hw::run
