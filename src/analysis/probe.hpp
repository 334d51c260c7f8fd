#pragma once

#include <memory>

#include "analysis/analysis.hpp"
#include "base/mapped_text.hpp"
#include "duck/database.hpp"

namespace hw::analysis {

/// Binds a query that is no node of the project, such as one CTE of `model`, with that model's variables. `model` may
/// be null. `warm` is as for `Analyser::follow_edit`. Null where it does not bind.
std::shared_ptr<const Binding> probe(const project::Project& project, const Analysis& analysis, const MappedText& text,
                                     const project::Node* model, const duck::Database& warm);

}  // namespace hw::analysis
