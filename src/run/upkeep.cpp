#include "run/upkeep.hpp"

#include "lake/deliveries.hpp"

namespace hw::run {

lake::VacuumOptions upkeep_of(const project::Project& project) {
  lake::VacuumOptions options{project.settings.keep_snapshots};
  for (const auto& node : project.nodes) {
    for (const auto& sink : node.sinks) options.sinks.insert(lake::sink_id(sink.connection, sink.entity));
  }
  return options;
}

}  // namespace hw::run
