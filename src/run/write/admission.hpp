#pragma once

#include <string>
#include <vector>

#include "run/context.hpp"

/// Keeps out of a table the rows that were erased from it, and those that are older than its `@keep`.
namespace hw::run {

/// Whether any rows are kept out of the node's table.
bool is_restricted(const Context& context, NodeId id);

/// One text for each reason why, which stays the same for as long as that reason holds.
std::vector<std::string> restrictions(const Context& context, NodeId id);

/// Those of a query's rows, which have the node's stored types, that its table may hold.
duck::Sql admitted(const Context& context, NodeId id, const duck::Sql& rows);

/// Records the node's erasures under the new names of its `@renamed_column`s too, since the annotations will go. In the
/// open transaction, before the stored columns are renamed.
void rename_erasures(const Context& context, lake::Lake& lake, NodeId id);

/// Files that a job wrote into the lake for a restricted table, whose rows were copied instead. It deletes the local
/// ones when it ends, since a write that is rolled back may be done again until then.
class UnusedFiles {
 public:
  UnusedFiles() = default;
  UnusedFiles(const UnusedFiles&) = delete;
  UnusedFiles& operator=(const UnusedFiles&) = delete;
  ~UnusedFiles();

  void add(const std::vector<std::string>& files) { files_.insert(files_.end(), files.begin(), files.end()); }

 private:
  std::vector<std::string> files_;
};

/// Deletes the stored rows that have grown older than their table's `@keep`, and commits, so that the run then finds
/// what reads them stale.
void expire_old_rows(Context& context, lake::Lake& lake);

}  // namespace hw::run
