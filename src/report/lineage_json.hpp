#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lineage/impact.hpp"
#include "report/output.hpp"

namespace hw::dbt {
struct Coverage;
}

namespace hw::report {

using Relations = std::vector<const lineage::Relation*>;

/// "source", "derived", "constant" or "opaque".
std::string_view origin_name(const lineage::Origin& origin);

/// Inputs as a user sees them: each relation, column, field and kind once.
std::vector<lineage::Input> distinct_inputs(const std::vector<lineage::Input>& inputs);

/// An entry of `ls --json`: all but the lineage.
Json relation_summary_json(const lineage::Relation& relation);
/// An entry of `lineage --json`.
Json relation_json(const lineage::Relation& relation);

/// Whole documents.
Json trace_json(const lineage::Trace& trace);
Json impact_json(const lineage::Impact& impact);

Json coverage_json(const dbt::Coverage& coverage);

/// The text of the document `head` with "relations" added. It comes in pieces, since as one Json the graph of a large
/// project would take many times its own memory.
void write_lineage_json(const Json& head, const Relations& relations,
                        const std::function<void(std::string_view)>& write);

}  // namespace hw::report
