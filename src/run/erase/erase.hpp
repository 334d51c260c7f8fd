#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lake/upkeep/purge.hpp"
#include "project/project.hpp"

namespace hw::run {

struct EraseRequest {
  RelationName table;
  std::string column;
  std::vector<std::string> values;
  lake::OpenOptions access;
};

struct ErasedTable {
  RelationName name;
  std::string how;
  std::int64_t rows_before = 0;
  std::int64_t rows_after = 0;
};

/// A place that may still hold the rows, or what was computed from them.
struct OutOfReach {
  std::string kind;  ///< "source", "input", "model", "table", "sink", "target", "backup", "catalog" or "file"
  std::string name;
  std::string advice;
};

struct ErasePlan {
  std::vector<ErasedTable> tables;
  std::vector<OutOfReach> out_of_reach;
  std::int64_t snapshots = 0;  ///< that expire
  /// Nothing unless it was carried out.
  std::optional<lake::Purged> purged;
};

/// Does the work in one transaction, and commits it if `approve` returns true for the plan. It then removes every
/// earlier snapshot, with its files.
ErasePlan erase_rows(const project::Project& project, const EraseRequest& request,
                     const std::function<bool(const ErasePlan&)>& approve);

/// Lets later loads bring values back that were erased.
void allow_rows(const project::Project& project, const EraseRequest& request);

}  // namespace hw::run
