#pragma once

#include <memory>

#include "project/dbt/names.hpp"
#include "project/rendering.hpp"

namespace hw::project::dbt {

/// What a project's templates and its front end share.
struct Session {
  Session(std::shared_ptr<const FileProvider> files, Json opening) : helper(std::move(files), std::move(opening)) {}

  /// A call in which the helper may ask `warehouse`.
  Json call(const Json& request, Warehouse& warehouse);
  [[nodiscard]] Json answer(const Json& question, Warehouse& warehouse) const;
  [[nodiscard]] std::vector<duck::Sql> statements(const Json& texts) const;
  [[nodiscard]] Rendering rendering(const Json& rendered, const SourcePtr& file) const;

  Helper helper;
  TableNames names;
};

/// The template of the node or test that the helper knows as `id`.
std::shared_ptr<const Template> late_template(std::shared_ptr<Session> session, std::string id, SourcePtr file,
                                              std::string_view logic);

}  // namespace hw::project::dbt
