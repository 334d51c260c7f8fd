#pragma once

#include <string>

#include "lineage/impact.hpp"
#include "report/output.hpp"

namespace hw::report {

/// Trees for a person to read. Each column is expanded once, so their length is in proportion to the graph's.
std::string relation_text(const lineage::Relation& relation, const Painter& paint = {});
std::string trace_text(const lineage::Trace& trace, const Painter& paint = {});
std::string impact_text(const lineage::Impact& impact, const Painter& paint = {});

}  // namespace hw::report
