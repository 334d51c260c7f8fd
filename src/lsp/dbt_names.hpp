#pragma once

#include "lsp/options.hpp"

namespace hw::lsp {

/// The models that a file of a dbt project names in `ref()`, and in YAML their properties' columns.
std::vector<OptionMention> dbt_mentions(const View& view, const SourcePtr& file);

/// A template that is not rendered, with each `{{ ref() }}` in it as the table's name.
MappedText with_refs_filled(const View& view, const SourcePtr& file);

}  // namespace hw::lsp
