#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lsp/view.hpp"

namespace hw::lsp {

/// What a name stands for.
struct Symbol {
  enum class Kind {
    Table,        ///< `node`
    Column,       ///< `name` of `node`
    LocalColumn,  ///< one that never leaves its script under this name, which `token` gives it
    Local,        ///< the CTE or alias that `token` names
    Macro,
  };

  Kind kind = Kind::Table;
  Span at;
  NodeId node = 0;
  std::string name;
  /// Both are null in an annotation and in YAML.
  ScriptPtr script;
  const names::Mention* mention = nullptr;
  std::size_t token = 0;
};

std::optional<Symbol> symbol_at(const View& view, const Place& place);

struct Macro {
  std::string name;
  Span name_span;
  std::string definition;
};

std::vector<Macro> project_macros(const View& view);

/// The nodes that hand a column's name down to `node`, from `node` itself up to the one that gives the name.
std::vector<NodeId> name_chain(const View& view, NodeId node, const std::string& column);

const names::Column* output_named(const names::Script& script, std::string_view name);

/// Where the name is given, through every CTE, star and model that only passes it on.
std::optional<Span> definition_of(const View& view, const Symbol& symbol);

struct Occurrence {
  enum class Form {
    Name,       ///< quoted as in SQL
    Qualifier,  ///< a table's name without its schema
    Scalar,     ///< of YAML
    Stem,       ///< a dbt model's own name, as in `ref()`
    Rendered,   ///< the span is the template that makes the name
  };

  Span span;
  Form form = Form::Name;
};

/// All that names one column, from the model that gives the name on down.
struct ColumnUses {
  std::vector<Occurrence> occurrences;
  std::set<NodeId> carriers;  ///< that have the column under this name
  /// A script that may turn the name into data.
  SourcePtr spelled_out_in;
};

/// `own` stands for the script of `origin`, which may be null.
ColumnUses column_uses(const View& view, NodeId origin, const ScriptPtr& own, const std::string& column);

std::vector<Occurrence> occurrences_of(const View& view, const Symbol& symbol);

}  // namespace hw::lsp
