#include "types/casts.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "types/fit.hpp"
#include "types/sample_types.hpp"
#include "types/storage.hpp"

namespace hw {
namespace {

constexpr CastMode kModes[] = {CastMode::Strict, CastMode::Assign, CastMode::Explicit};

std::string weakest(const std::string& from, const std::string& to) {
  const auto mode = weakest_mode(parse_type(from), parse_type(to));
  return std::string(mode ? to_string(*mode) : "never");
}

std::vector<Type> rich_types() {
  std::vector<Type> types;
  for (const auto& sample : sample_scalars()) types.push_back(sample.type);
  for (const char* leaf : {"INTEGER", "BIGINT", "HUGEINT", "DECIMAL(38,0)", "VARCHAR", "VARIANT"}) {
    for (const char* shape : {"@[]", "@[2]", "STRUCT(a @)", "STRUCT(b @[])", "MAP(@, DATE)", "UNION(a @)"}) {
      types.push_back(parse_type(replace_all(shape, "@", leaf)));
    }
  }
  return types;
}

Column column(std::string name, const char* type, bool nullable = true) {
  return {std::move(name), parse_type(type), nullable};
}

template <class Kind>
bool is_only(const std::variant<Assignments, Misfits>& fit) {
  const auto* misfits = std::get_if<Misfits>(&fit);
  return misfits != nullptr && misfits->size() == 1 && std::holds_alternative<Kind>(misfits->front());
}

bool fits(const Type& from, const Type& to, CastMode mode) {
  return std::holds_alternative<Assignments>(fit_columns({{"v", from}}, {{"v", to}}, mode));
}

TEST(Casts, AgreeWithTheTable) {
  const auto lines = split(trim(read_file("tests/unit/types/casts.tsv")), '\n');
  ASSERT_GT(lines.size(), 50U);
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const auto cells = split(lines[i], '\t');
    EXPECT_EQ(weakest(cells.at(0), cells.at(1)), cells.at(2)) << lines[i];
  }
}

TEST(Casts, EachModeAllowsWhatTheOneBeforeDoesAndEachTypeFitsItself) {
  const auto types = rich_types();
  for (const auto& from : types) {
    EXPECT_TRUE(fits(from, from, CastMode::Strict)) << to_string(from);
    for (const auto& to : types) {
      const auto pair = to_string(from) + " to " + to_string(to);
      EXPECT_LE(fits(from, to, CastMode::Strict), fits(from, to, CastMode::Assign)) << pair;
      EXPECT_LE(fits(from, to, CastMode::Assign), fits(from, to, CastMode::Explicit)) << pair;
    }
  }
}

TEST(Casts, ATypeFitsTheTableThatItWasStoredIn) {
  for (const auto& type : rich_types()) {
    const auto stored = stored_type(type);
    if (const Type* as = std::get_if<Type>(&stored)) {
      EXPECT_TRUE(types_match(type, *as)) << to_string(type);
      EXPECT_EQ(std::get<Type>(stored_type(*as)), *as);
    }
  }
}

/// The rows of the Markdown table that follows `heading`, with its header first.
std::vector<std::vector<std::string>> documented_table(std::string_view heading) {
  const std::string page = read_file("docs/types.md");
  std::vector<std::vector<std::string>> rows;
  for (const auto& line : split(page.substr(page.find("\n|", page.find(heading)) + 1), '\n')) {
    if (!line.starts_with('|')) break;
    if (line.starts_with("|---")) continue;
    auto& row = rows.emplace_back();
    for (const auto& cell : split(line.substr(1, line.size() - 2), '|')) row.emplace_back(trim(cell));
  }
  return rows;
}

/// The types in backticks.
std::vector<std::string> types_in(const std::string& cell) {
  const auto parts = split(cell, '`');
  std::vector<std::string> types;
  for (std::size_t i = 1; i < parts.size(); i += 2) types.push_back(parts[i]);
  return types;
}

TEST(Casts, AgreeWithTheManual) {
  const auto rows = documented_table("## Cast modes");
  ASSERT_GT(rows.size(), 10U);
  for (std::size_t row = 1; row < rows.size(); ++row) {
    for (std::size_t mode = 1; mode < rows[0].size(); ++mode) {
      for (const auto& to : types_in(rows[row].at(mode))) {
        EXPECT_EQ(weakest(types_in(rows[row][0]).at(0), to), rows[0][mode]) << rows[row][0] << " to " << to;
      }
    }
  }
}

TEST(Storage, AgreesWithTheManual) {
  const auto rows = documented_table("## Stored types");
  ASSERT_GT(rows.size(), 5U);
  for (std::size_t row = 1; row < rows.size(); ++row) {
    for (const auto& type : types_in(rows[row][0])) {
      const auto stored = stored_type(parse_type(type));
      const Type* as = std::get_if<Type>(&stored);
      EXPECT_EQ(rows[row][1],
                as == nullptr ? "refused" : "`" + replace_all(to_string(*as), " WITH TIME ZONE", "TZ") + "`");
    }
  }
}

TEST(Fit, MatchesByNameInAnyOrderAndCase) {
  const auto fit = fit_columns({column("B", "DATE"), column("a", "INTEGER")},
                               {column("A", "BIGINT"), column("b", "DATE")}, CastMode::Strict);
  const auto& assignments = std::get<Assignments>(fit);
  ASSERT_EQ(assignments.size(), 2U);
  EXPECT_EQ(assignments[0].from.name + assignments[0].to.name + assignments[1].from.name, "aAB");
  EXPECT_FALSE(assignments[0].in_place);
}

TEST(Fit, RefusesMissingAndExtraColumns) {
  const Columns one{column("a", "DATE")};
  const Columns two{column("a", "DATE"), column("b", "DATE")};
  EXPECT_TRUE(is_only<misfit::Missing>(fit_columns(one, two, CastMode::Explicit)));
  EXPECT_TRUE(is_only<misfit::Extra>(fit_columns(two, one, CastMode::Explicit)));
}

TEST(Fit, NeverCastsWhatMayBeNullIntoNotNull) {
  const Columns destination{column("v", "BIGINT", false)};
  for (const auto mode : kModes) {
    EXPECT_TRUE(is_only<misfit::Nullable>(fit_columns({column("v", "INTEGER")}, destination, mode)));
    EXPECT_EQ(fit_columns({column("v", "INTEGER", false)}, destination, mode).index(), 0U);
    EXPECT_EQ(fit_columns({column("v", "BIGINT")}, destination, mode).index(), 0U);
    EXPECT_EQ(fit_columns({column("v", "VARCHAR")}, {column("v", "VARCHAR(2)", false)}, mode).index(), 0U);
  }
}

TEST(Fit, NeverWrapsTheUsersOwnCast) {
  for (const auto mode : kModes) {
    EXPECT_TRUE(is_only<misfit::OwnCast>(fit_columns({column("v", "BIGINT")}, {column("v", "INTEGER")}, mode, {"V"})));
    EXPECT_EQ(fit_columns({column("v", "INTEGER")}, {column("v", "BIGINT")}, mode, {"v"}).index(), 0U);
  }
}

}  // namespace
}  // namespace hw
