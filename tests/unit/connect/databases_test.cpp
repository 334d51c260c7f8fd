#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/redact.hpp"
#include "connect/databases/failures.hpp"
#include "connect/databases/login.hpp"

namespace hw::connect::databases {
namespace {

using testing::HasSubstr;
using testing::Not;

Options login(const Options& options) { return login_of(options, {"postgres", "postgresql"}, {{.name = "sslmode"}}); }

std::string refusal(const std::string& url) {
  try {
    login({{"url", url}});
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "accepted";
}

TEST(DatabaseUrl, GivesEachPartAndHidesThePassword) {
  EXPECT_EQ(login({{"url", "postgresql://etl:p%40ss:w@rd/%2F@[::1]:5433/my%20db?sslmode=require"}}),
            Options({{"user", "etl"},
                     {"password", "p@ss:w@rd//"},
                     {"host", "::1"},
                     {"port", "5433"},
                     {"database", "my db"},
                     {"sslmode", "require"}}));
  EXPECT_THAT(redact("it is p@ss:w@rd//"), Not(HasSubstr("w@rd")));
}

TEST(DatabaseUrl, YieldsToOptions) {
  EXPECT_EQ(login({{"url", "postgres://db:1"}, {"port", 2}}), Options({{"host", "db"}, {"port", "2"}}));
  EXPECT_EQ(login({{"url", "postgres:///a%2"}}), Options({{"database", "a%2"}}));
}

TEST(DatabaseUrl, IsRefusedWithoutBeingQuoted) {
  EXPECT_EQ(refusal("mysql://a:hush@db"), "the connection's `url` does not start with postgres://");
  EXPECT_EQ(refusal("postgres://a:hush"), "the connection's `url` has a port that is not a number");
  EXPECT_THAT(refusal("postgres://db?colour=red"), HasSubstr("`colour`"));
}

TEST(DatabaseFailure, KeepsTheDiagnosisAndDropsTheRows) {
  EXPECT_EQ(without_statement(R"(Failed to run query "INSERT INTO t SELECT 'deadlock found'": Data too long)"),
            "Data too long");
  EXPECT_EQ(without_statement("Failed to execute query \"SELECT x\": ERROR:  no column x\nLINE 1: SELECT x"),
            "no column x");
}

TEST(DatabaseFailure, IsTransientOnlyWhereWaitingMayHelp) {
  EXPECT_TRUE(
      is_transient(without_statement(R"(Failed to run query "COMMIT": Lost connection to server during query)")));
  for (const auto* message : {"FATAL:  the database system is starting up", "deadlock detected",
                              "Lock wait timeout exceeded; try restarting transaction", "database is locked"}) {
    EXPECT_TRUE(is_transient(message)) << message;
  }
  for (const auto* message :
       {"FATAL:  password authentication failed for user \"etl\"", "permission denied for table t",
        "Access denied for user 'etl'", "UNIQUE constraint failed: t.id"}) {
    EXPECT_FALSE(is_transient(message)) << message;
  }
}

}  // namespace
}  // namespace hw::connect::databases
