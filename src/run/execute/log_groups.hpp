#pragma once

#include <functional>
#include <map>

#include "run/execute/schedule.hpp"
#include "run/write/group_writer.hpp"

namespace hw::run {

/// Loads the sources that follow one connection's log in one job and one commit, so that none of the source's
/// transactions is ever half visible. Where one of them fails, the others are blocked.
class LogGroups {
 public:
  LogGroups(Context& context, lake::Lake& lake, Schedule& schedule, GroupWriter& group, Scoreboard& board, Jobs& jobs,
            WrittenSlices& slices, const Observer& observer)
      : context_(context),
        lake_(lake),
        schedule_(schedule),
        group_(group),
        board_(board),
        jobs_(jobs),
        slices_(slices),
        observer_(observer) {}

  [[nodiscard]] bool takes(NodeId id) const;
  /// The first source of a connection to start brings the others with it. `position` is as in `event::NodeStarted`.
  void start(NodeId id, std::size_t position);
  [[nodiscard]] bool is_busy() const { return reading_ > 0; }
  /// After the run's last commit.
  void release();

 private:
  struct Group {
    std::vector<NodeId> sources;
    std::vector<NodeId> waiting;  ///< that the schedule has given
    std::size_t position = 0;
    bool is_done = false;
    std::shared_ptr<const LogBatch> written;
  };

  void read(const std::string& connection, Group& group);
  void write(Group& group, const std::shared_ptr<const LogBatch>& batch);
  void end(Group& group);

  Context& context_;
  lake::Lake& lake_;
  Schedule& schedule_;
  GroupWriter& group_;
  Scoreboard& board_;
  Jobs& jobs_;
  WrittenSlices& slices_;
  const Observer& observer_;
  std::map<std::string, Group> groups_;
  int reading_ = 0;
};

}  // namespace hw::run
