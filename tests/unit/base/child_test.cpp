#include "base/child.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <string>

#include "base/diagnostic.hpp"

namespace hw {
namespace {

using Kind = Child::Reading::Kind;
using namespace std::chrono_literals;

ProcessSpec shell(const std::string& script) { return {.arguments = {"sh", "-c", script}}; }

TEST(RunProcess, CollectsBothStreamsAndTheStatus) {
  ProcessSpec spec = shell("cat; pwd; echo $GREETING >&2; exit 3");
  spec.directory = "/";
  spec.environment["GREETING"] = "hello";
  const auto result = run_process(spec, "input\n");
  EXPECT_EQ(result.out, "input\n/\n");
  EXPECT_EQ(result.err, "hello\n");
  EXPECT_EQ(result.status, 3);
}

TEST(RunProcess, MovesMoreThanAPipeHoldsInBothDirections) {
  const std::string input(3'000'000, 'x');
  EXPECT_EQ(run_process(shell("cat"), input).out, input);
}

TEST(RunProcess, SurvivesAChildThatReadsNothing) {
  EXPECT_EQ(run_process(shell("exec <&-; sleep 0.05"), std::string(3'000'000, 'x')).status, 0);
}

TEST(RunProcess, DoesNotWaitForWhatTheChildLeftRunning) {
  EXPECT_EQ(run_process(shell("sleep 1000 & echo done")).out, "done\n");
}

TEST(RunProcess, NamesAProgramThatIsMissing) {
  EXPECT_THAT([] { run_process({.arguments = {"no-such-program"}}); },
              testing::ThrowsMessage<Failure>(testing::HasSubstr("cannot start `no-such-program`")));
}

TEST(Child, ConversesInLines) {
  Child child(shell("read -r a; echo \"got $a\"; read -r b; printf last"));
  EXPECT_EQ(child.read_line(30ms).kind, Kind::TimedOut);
  child.send_line("one");
  EXPECT_EQ(child.read_line().text, "got one");
  child.close_input();
  EXPECT_EQ(child.read_line().text, "last");
  EXPECT_EQ(child.read_line().kind, Kind::Closed);
}

TEST(Child, RefusesAnEndlessLine) {
  Child child(shell("cat /dev/zero"));
  EXPECT_EQ(child.read_line().kind, Kind::TooLong);
}

TEST(Child, KillsOneThatIgnoresTheRequestToStop) {
  Child child(shell("trap '' TERM; echo ready; sleep 1000"));
  ASSERT_EQ(child.read_line().text, "ready");
  const int status = child.stop(50ms);
  EXPECT_EQ(status, 128 + SIGKILL);
  EXPECT_EQ(describe_status(status), "was killed by signal 9 (Killed)");
}

}  // namespace
}  // namespace hw
