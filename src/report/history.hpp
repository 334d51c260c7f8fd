#pragma once

#include <string>
#include <vector>

#include "lake/history.hpp"
#include "project/node.hpp"
#include "report/output.hpp"
#include "run/decide/partitions.hpp"

namespace hw::report {

/// `writes` are one table's, oldest first. Both list the newest first.
Json schema_json(const RelationName& name, const std::vector<lake::WriteRecord>& writes);
std::string schema_text(const RelationName& name, const std::vector<lake::WriteRecord>& writes);

Json snapshots_json(const RelationName& name, const std::vector<lake::WriteRecord>& writes);
std::string snapshots_text(const RelationName& name, const std::vector<lake::WriteRecord>& writes);

/// `partitions` come from `run::list_partitions`.
Json partitions_json(const project::Node& node, const std::vector<run::Partition>& partitions);
std::string partitions_text(const project::Node& node, const std::vector<run::Partition>& partitions);

}  // namespace hw::report
