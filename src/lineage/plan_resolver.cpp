#include "lineage/plan_resolver.hpp"

namespace hw::lineage {

QueryFacts resolve_query(const duck::Bound& query, const TableLookup& /*lookup*/) {
  return opaque_facts(query.columns.size(), query.why_no_plan);
}

}  // namespace hw::lineage
