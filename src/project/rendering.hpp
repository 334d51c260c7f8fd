#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "base/mapped_text.hpp"
#include "base/names.hpp"
#include "duck/database.hpp"

/// The seam for a front end whose SQL can depend on the tables that it reads.
namespace hw::project {

/// Statements that run in the transaction of a node's write.
struct Statements {
  std::vector<duck::Sql> before;
  /// For a strategy that `applies_rows`: they bring the rows of `kNewRows` into a table that is already there.
  std::vector<duck::Sql> apply;
  std::vector<duck::Sql> after;

  [[nodiscard]] bool has_hooks() const { return !before.empty() || !after.empty(); }
};

/// The temporary table that holds a query's rows for `Statements::apply`.
inline constexpr std::string_view kNewRows = "_headwater_new_rows";

struct Rendering {
  MappedText text;
  Statements statements;
  /// Why the query does not tell where the table's values come from, if it does not.
  std::optional<std::string> opaque;
  Diagnostics warnings;
};

/// The answer is known only once a run has built more.
struct NotYet : std::exception {};

/// What a template may ask. Each method may throw NotYet, or a Failure.
class Warehouse {
 public:
  struct Relation {
    Columns columns;
    bool is_view = false;
  };
  struct Rows {
    Columns columns;
    std::vector<duck::Row> rows;
  };

  Warehouse() = default;
  Warehouse(const Warehouse&) = delete;
  Warehouse& operator=(const Warehouse&) = delete;
  virtual ~Warehouse() = default;

  /// As it will be when the one who asks is built.
  virtual std::optional<Relation> find(const RelationName& name) = 0;
  virtual Columns describe(const duck::Sql& query) = 0;
  virtual Rows query(const duck::Sql& query) = 0;
  /// Whether the node's next write adds to stored rows.
  virtual bool continues() { return false; }
  virtual bool is_full_refresh() { return false; }
  /// For work that only a run may do. The connection sees the node's inputs.
  virtual duck::Connection& running() = 0;
};

/// Reads all of a query's rows, as text. Throws a Failure for a statement that writes.
Warehouse::Rows read_rows(duck::Connection& connection, const duck::Sql& query);

class Template {
 public:
  Template() = default;
  Template(const Template&) = delete;
  Template& operator=(const Template&) = delete;
  virtual ~Template() = default;

  /// Lets what the warehouse throws pass, and throws a Failure for a mistake of the user's.
  [[nodiscard]] virtual Rendering render(Warehouse& warehouse) const = 0;
  /// Of what the user wrote, whatever it renders as.
  [[nodiscard]] virtual Hash logic() const = 0;
};

/// How a node or a test fared, for a front end.
struct Outcome {
  RelationName node;
  std::string test;    ///< empty for the node itself
  std::string status;  ///< as in run_results.json
  std::string message;
  double seconds = 0;
  std::optional<std::int64_t> rows;  ///< written, or for a test offending
};

/// What a front end does around a run.
class FrontEnd {
 public:
  FrontEnd() = default;
  FrontEnd(const FrontEnd&) = delete;
  FrontEnd& operator=(const FrontEnd&) = delete;
  virtual ~FrontEnd() = default;

  [[nodiscard]] virtual std::vector<duck::Sql> before_run(Warehouse& warehouse) const = 0;
  [[nodiscard]] virtual std::vector<duck::Sql> after_run(Warehouse& warehouse,
                                                         const std::vector<Outcome>& outcomes) const = 0;
  /// Writes the files that other tools read. `folder` is empty for their usual place.
  virtual void write_artifacts(const std::string& command, const std::vector<Outcome>& outcomes,
                               const std::string& folder) const = 0;
  /// The files and folders that it read, relative to the project's folder or absolute.
  [[nodiscard]] virtual std::vector<std::string> inputs() const = 0;
};

}  // namespace hw::project
