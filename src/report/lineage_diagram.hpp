#pragma once

#include "lineage/impact.hpp"
#include "report/diagram.hpp"
#include "report/lineage_json.hpp"

namespace hw::report {

/// A group for each relation and a box for each column. What decides rows points, dashed, at a box named "(rows)".
Diagram lineage_diagram(const Relations& relations);
Diagram trace_diagram(const lineage::Trace& trace);
Diagram impact_diagram(const lineage::Impact& impact);

}  // namespace hw::report
