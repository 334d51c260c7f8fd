#pragma once

#include <string>
#include <vector>

#include "lsp/view.hpp"

namespace hw::lsp {

/// A table or a column, named in an annotation or in YAML.
struct OptionMention {
  Span span;
  NodeId node = 0;
  std::string column;      ///< empty for the table
  bool is_scalar = false;  ///< the span is a whole YAML scalar, and not a name quoted as in SQL
  bool is_stem = false;    ///< the span is a dbt model's own name
};

/// Those of a model's file, of a file of settings, or of one of unit tests.
std::vector<OptionMention> option_mentions(const View& view, const SourcePtr& file);

/// The files other than models that may have such mentions, as they are now.
std::vector<SourcePtr> option_files(const View& view);

/// The comments at the top of a model.
struct Header {
  struct Annotation {
    std::string name;
    Span arguments;  ///< with any lines that continue it
  };

  std::string marker;
  std::vector<Annotation> annotations;
  std::size_t end = 0;  ///< where another annotation can go

  explicit Header(const SourcePtr& file);
  [[nodiscard]] const Annotation* find(std::string_view name) const;
};

}  // namespace hw::lsp
