#pragma once

#include <map>
#include <optional>

#include "project/dbt/templates.hpp"
#include "project/project.hpp"

namespace hw::project::dbt {

/// Turns what the helper says of a dbt node or test into Headwater's own.
class NodeReader {
 public:
  NodeReader(const Project& project, std::shared_ptr<Session> session)
      : project_(project), session_(std::move(session)) {}

  /// Nothing for a model that was plain, and has since changed in a way that only the helper can follow.
  std::optional<Node> node(const Json& item);
  SqlTest test(const Json& item);

 private:
  Span span_of(const Json& item);
  bool read_body(const Json& item, Node& node);
  void read_annotations_of(Node& node) const;

  const Project& project_;
  std::shared_ptr<Session> session_;
  std::map<std::string, SourcePtr> files_;
};

}  // namespace hw::project::dbt
