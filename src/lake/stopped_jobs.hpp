#pragma once

#include <optional>
#include <string>

#include "lake/lake.hpp"

namespace hw::lake {

/// The last job that wrote a sink, where Headwater stopped it. Flink forgets such a job within the hour.
struct StoppedJob {
  std::string id;
  std::string name;
  std::string restore_point;
};

std::optional<StoppedJob> read_stopped_job(Lake& lake, const std::string& sink);
/// With no job, it removes the record. It makes no snapshot, and needs the writer's lock.
void write_stopped_job(Lake& lake, const std::string& sink, const std::optional<StoppedJob>& job);

}  // namespace hw::lake
