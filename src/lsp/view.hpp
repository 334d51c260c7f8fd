#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lineage/names/names.hpp"
#include "live/workspace.hpp"
#include "lsp/positions.hpp"

namespace hw::lsp {

namespace names = lineage::names;
using project::NodeId;
using ScriptPtr = std::shared_ptr<const names::Script>;

/// The project as one request sees it.
struct View {
  live::Workspace& workspace;
  const project::Project& project;
  const analysis::Analysis& analysis;
  const Positions& positions;

  /// The node that builds a relation of that name.
  [[nodiscard]] std::optional<NodeId> node_named(const std::string& relation) const;
  [[nodiscard]] std::optional<NodeId> model_in(const SourcePtr& file) const;

  [[nodiscard]] ScriptPtr read(MappedText text) const;
  /// Null unless it is a SQL model.
  [[nodiscard]] ScriptPtr script_of(NodeId id) const;
  /// Null unless it is a SQL file.
  [[nodiscard]] ScriptPtr script_in(const SourcePtr& file) const;

  /// What DuckDB makes of a variation on one of the project's scripts. Null where it does not bind.
  [[nodiscard]] std::shared_ptr<const analysis::Binding> probe(const MappedText& text) const;
};

/// Where a request points.
struct Place {
  SourcePtr file;
  std::size_t offset = 0;
};

bool is_dbts(const project::Node& node);
bool is_yaml(const std::string& path);

}  // namespace hw::lsp
