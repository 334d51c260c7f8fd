#pragma once

#include <optional>
#include <string>
#include <vector>

#include "duck/database.hpp"
#include "run/context.hpp"

namespace hw::run {

/// What a node would be written from now, and how that differs from its last write.
struct Assessment {
  lake::Fingerprint fingerprint;
  /// Why equal fingerprints prove nothing, if they do not.
  std::optional<std::string> doubt;
  /// Empty where the table is up to date.
  std::vector<std::string> reasons;
};

/// The node must be Bound. `loaded` is the version of a seed's or a source's data, where that is known.
Assessment assess(const Context& context, NodeId id, const std::optional<Hash>& loaded);

/// The version of what a seed or a source would load, without loading it. Nothing for a model, or where unknown.
std::optional<Hash> peek_version(const Context& context, NodeId id, duck::Connection& connection);

/// The versions of a table or view once it is written as assessed.
lake::Versions versions_after(const Context& context, NodeId id, const Assessment& assessment);

/// Works out `Context::view_versions` for a view that this run leaves as it is stored.
void follow_view(Context& context, NodeId id);

/// Covers a test's SQL and all that it reads. Nothing where it may come out differently even so.
std::optional<Hash> test_fingerprint(const Context& context, const analysis::Test& test);

}  // namespace hw::run
