#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/compile/compiler.hpp"
#include "lsp/symbols.hpp"

/// Each answers one of the protocol's requests, in a file of its name.
namespace hw::lsp {

Json hover(const View& view, const Place& place);
Json complete(const View& view, const Place& place);

/// Of a project's diagnostic, which has a file.
Json diagnostic_json(const Positions& positions, const Diagnostic& diagnostic);
Json code_actions(const View& view, const Span& range);
Json code_lenses(const View& view, const SourcePtr& file);

/// Its arguments are a URI and, for a CTE, its name and optionally which of those with that name, from 0.
inline constexpr const char* kPreviewCommand = "headwater.preview";
analysis::Script preview_script(const View& view, const SourcePtr& file, const std::string& cte, std::size_t nth);

struct Renaming {
  struct File {
    SourcePtr source;
    std::map<std::size_t, Edit> edits;  ///< by offset
  };

  std::map<std::string, File> files;
  /// A model's file, and its new path.
  std::optional<std::pair<std::string, std::string>> move;
};

/// Throws a Failure that says why, unless the project binds afterwards as it did before.
Renaming rename(const View& view, const Symbol& symbol, const std::string& name, bool may_move_files);

}  // namespace hw::lsp
