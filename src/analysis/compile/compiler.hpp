#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/compile/mapped_sql.hpp"
#include "base/hash.hpp"
#include "duck/database.hpp"
#include "lake/state.hpp"
#include "project/project.hpp"

namespace hw::analysis {

/// A file's statements, with its variables filled in.
struct Script {
  /// `CREATE OR REPLACE TEMP MACRO` for each project macro that it uses, each after those that it calls.
  std::vector<MappedSql> macros;
  /// A model's `CREATE TEMP` statements and then its query, or a manual model's statements.
  std::vector<MappedSql> statements;
  /// All that it asked of the project, sorted: each function that it calls, which may be a macro, and each `$variable`.
  std::vector<std::string> names;
};

/// Holds a project's macros and variables.
class Compiler {
 public:
  Compiler(const project::Project& project, Diagnostics& diagnostics);

  /// `extra` adds to the project's variables and overrides them. Throws a Failure for an unknown variable, and where
  /// macros nest or grow past their limits.
  [[nodiscard]] Script compile(const MappedText& text, const project::Variables& extra = {}) const;
  [[nodiscard]] Script compile(const SourcePtr& file, const project::Variables& extra = {}) const;
  [[nodiscard]] Script compile(const project::Node& sql_model, const project::Variables& extra = {}) const;
  /// A script that has only `macros`, this one the last.
  [[nodiscard]] Script compile_macro(const std::string& name) const;

  /// From now on `node` stands for the project's node of its name.
  void add_rendered(std::shared_ptr<const project::Node> node);
  void forget_rendered(const RelationName& name) { rendered_.erase(name); }
  /// `node`, or what its template was rendered as.
  [[nodiscard]] const project::Node& rendered(const project::Node& node) const;

  /// What `Script::names` mean in this project. While it stays the same, so does the script of the same text.
  [[nodiscard]] Hash meaning_of(const std::vector<std::string>& names) const;
  [[nodiscard]] std::vector<std::string> macro_names() const;

  /// `query` with every project macro written out, so that it means the same without the project.
  [[nodiscard]] duck::Sql expand_macros(duck::Connection& connection, const duck::Sql& query,
                                        const project::Variables& extra = {}) const;

 private:
  struct Macro {
    MappedSql statement;
    std::size_t name_offset = 0;
  };

  [[nodiscard]] MappedSql fill(const MappedSql& original, const project::Variables& extra, Script& script) const;
  void add_macros(std::string_view text, const project::Variables& extra, std::vector<std::string>& seen,
                  Script& script) const;

  project::Variables variables_;
  std::map<std::string, Diagnostic> unset_variables_;
  std::map<std::string, Macro> macros_;
  std::map<RelationName, std::shared_ptr<const project::Node>> rendered_;
};

/// `$partition_start` and `$partition_end` for a window of a partitioned model.
project::Variables window_variables(const lake::Window& window);
/// The same for a window that stands for any, where a script is only bound.
project::Variables placeholder_window();
/// What `extra` a model is bound with.
project::Variables analysis_variables(const project::Node& node);

}  // namespace hw::analysis
