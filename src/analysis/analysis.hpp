#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "duck/sql.hpp"
#include "lake/state.hpp"
#include "lineage/facts.hpp"
#include "project/project.hpp"
#include "types/assignment.hpp"

namespace hw::analysis {

using project::NodeId;

/// Names a node for as long as its Analyser lives, whatever is added or removed beside it. It follows a model through
/// a change of its name or of its file, and is never given to another node.
enum class StableId : std::uint64_t {};

/// A file that a query reads directly, as `read_csv('x.csv')` does.
struct FileRead {
  std::string name;                ///< the relation's name in the facts
  std::string call;                ///< the SQL that reads it
  std::vector<std::string> paths;  ///< files or globs; empty where they are computed
  Columns columns;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, call, paths, columns);
  }
};

/// What binding a script, or describing a seed or a source, gives.
struct Binding {
  Columns columns;
  /// Offsets count from the start of the node's file. A seed's or a source's columns all have the origin Source.
  lineage::QueryFacts facts;
  std::vector<FileRead> files;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(columns, facts, files);
  }
};

enum class NodeState {
  Bound,     ///< `columns` is known, though the node may still have errors
  Deferred,  ///< its columns, or an input's, are known only once it runs
  Broken,    ///< its own errors keep its columns unknown
  Blocked,   ///< an input is Broken or Blocked
};

struct NodeAnalysis {
  StableId id{};
  NodeState state = NodeState::Blocked;
  std::vector<NodeId> inputs;
  /// Null where the query is not bound. With a contract the node is Bound even so.
  std::shared_ptr<const Binding> binding;
  /// From the query's columns to the stored ones.
  Assignments assignments;
  /// What the relation holds after a write, with the columns that scd2 adds. `nullable` is false where proven.
  Columns columns;
  /// The same, but `nullable` is false only where the table is declared NOT NULL.
  Columns table_columns;
  /// Its own query holds a PIVOT with no IN list, so the runner finds its columns: `AnalysisOptions::discovered`.
  bool depends_on_data = false;
  /// Its template reads rows, so the runner has it rendered: `AnalysisOptions::reached`.
  bool awaits_rows = false;
  /// It keeps rows between runs, and the next write adds to the stored ones.
  bool continues = false;
  /// Of its query alone, or of a source's options. Comments and layout leave it alone.
  Hash logic;
  /// For a table that keeps its rows: the logic of the views that it reads through. See writes/view_logic.hpp.
  std::map<std::string, std::string> view_logic;
  /// One of those whose logic has changed since the table's last write.
  std::optional<RelationName> changed_view;
  /// Its own, and those of its tests and sinks.
  Diagnostics diagnostics;
  /// Whether any error belongs to this node.
  bool has_errors = false;
};

/// A data test: a query that returns the offending rows.
struct Test {
  std::string name;
  NodeId node = 0;  ///< that it is reported under
  Severity severity = Severity::Error;
  Span span;
  /// Its text, with `$variables` still in it. For a `tests/*.sql` file, that file.
  SourcePtr script;
  std::vector<NodeId> reads;
  /// False where it reads a descendant of `node`, so that it can run only after both are written.
  bool gates = true;
  std::shared_ptr<const Binding> binding;
  /// Where it has these bounds, its query gives a number of rows and not the offending ones.
  std::optional<project::test::RowCount> row_count;
  /// Null unless a front end made it.
  std::shared_ptr<const project::RenderedTest> rendered;
  /// Its template still waits for its inputs or their rows, and `script` is empty.
  bool is_open = false;
};

class Compiler;
struct Memory;

struct Analysis {
  std::vector<NodeAnalysis> nodes;  ///< by NodeId
  std::vector<NodeId> order;        ///< every node, each after its inputs
  std::vector<Test> tests;
  Diagnostics diagnostics;          ///< the project's own too, sorted
  bool has_project_errors = false;  ///< errors that belong to no one node
  std::size_t compiled = 0;         ///< models, tests and macros whose text had to be compiled
  std::size_t analysed = 0;         ///< models bound afresh
  /// Turns this project's scripts into SQL that runs: analysis/compile/compiler.hpp.
  std::shared_ptr<const Compiler> compiler;
  /// What an Analyser goes on from.
  std::shared_ptr<const Memory> memory;
};

/// Where the columns of sources and sinks come from, when they are not declared.
enum class Outside {
  Recorded,  ///< schemas.yml where it has them, else a connection
  Live,      ///< a connection
  Offline,   ///< schemas.yml or the lake; what neither has is skipped, with a note
};

struct AnalysisOptions {
  /// For tables that keep their rows. Without it, schemas.yml stands in.
  const lake::LakeState* lake = nullptr;
  Outside outside = Outside::Recorded;
  /// Nodes that the coming run rebuilds from nothing, so that their stored shape does not bind them. By NodeId.
  std::vector<bool> full_refresh;
  /// Nodes that the coming run builds, by NodeId. No connection is opened for the others. Empty for all.
  std::vector<bool> selected;
  /// For nodes whose columns cannot be known from the project: what they turned out to be, or are stored as.
  std::map<NodeId, Columns> discovered;
  /// Reads the lake's rows for templates. It must outlive the call.
  duck::Connection* rows = nullptr;
  /// In a run, stored rows may be about to change. A template gets them only once the run has come to it.
  bool is_running = false;
  std::optional<NodeId> reached;
  bool has_reached_tests = false;
};

/// The `<name>_current` view of an scd2 table. It has all of the table's columns.
RelationName current_view_name(const RelationName& table);

/// The node that builds a relation, which may be its `_current` view.
std::optional<NodeId> find_builder(const project::Project& project, const RelationName& relation);

}  // namespace hw::analysis
