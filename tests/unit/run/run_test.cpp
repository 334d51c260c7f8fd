#include "run/run.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>

#include "base/files.hpp"

namespace hw::run {
namespace {

class Runs : public testing::Test {
 protected:
  project::Project with_model(const std::string& query) {
    write_file(folder_.path() / "headwater.yml", "name: test\n");
    write_file(folder_.path() / "models/m.sql", query);
    return project::load_project(folder_.path());
  }

  /// Calls `act` when a node starts, and keeps the last report.
  Caller on_start(const std::function<void()>& act) {
    return {[this, act](const Event& event) {
      if (std::holds_alternative<event::NodeStarted>(event)) act();
      if (const auto* finished = std::get_if<event::RunFinished>(&event)) finished_ = finished->report;
    }};
  }

  TemporaryDirectory folder_;
  std::optional<RunReport> finished_;
};

TEST_F(Runs, OneIsCancelledAndAnotherStarts) {
  const Cancellation first;
  std::jthread canceller;
  const Caller caller = on_start([&] {
    canceller = std::jthread([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      first.cancel();
    });
  });
  EXPECT_THROW(run_project(with_model("select max(hash(i)) as x from range(10000000000000) r(i)"), {}, caller, first),
               Interrupted);
  ASSERT_TRUE(finished_);
  EXPECT_EQ(finished_->nodes.at(0).reasons.at(0), "the run was interrupted");
  EXPECT_FALSE(interrupted());

  const project::Project project = with_model("select 1 as x");
  EXPECT_EQ(plan_project(project, {}, {}).nodes.at(0).reasons.at(0), "it has not been built");
  EXPECT_EQ(run_project(project, {}, {}, {}).count(Status::Built), 1U);
}

TEST_F(Runs, AnyExceptionEndsWithAFinalEvent) {
  const project::Project project = with_model("select 1 as x");
  const RunReport report = run_project(project, {}, on_start([] { throw std::out_of_range("odd"); }), {});
  EXPECT_EQ(report.nodes.at(0).error(), "odd");

  struct Foreign {};
  finished_.reset();
  EXPECT_THROW(run_project(project, {}, on_start([] { throw Foreign(); }), {}), Foreign);
  ASSERT_TRUE(finished_);
  EXPECT_FALSE(finished_->succeeded());
}

}  // namespace
}  // namespace hw::run
