#include "duck/convert.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "duck/database.hpp"
#include "types/sample_types.hpp"
#include "types/storage.hpp"

namespace hw::duck {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kName = "it's \"v\"";
const std::string kFailed = std::string("column `") + kName + "`";

/// A number's sign, significant digits and power of ten, which are the same however it is written.
std::string plain_number(const std::string& text) {
  if (text.find_first_of("0123456789") == std::string::npos) return text;
  const auto parts = split(text, 'e');
  const std::string& mantissa = parts[0];
  const std::size_t first = mantissa.find_first_of("123456789");
  if (first == std::string::npos) return "0";
  const auto point = static_cast<int>(std::min(mantissa.find('.'), mantissa.size()));
  const int power = point - static_cast<int>(first) + (point < static_cast<int>(first) ? 1 : 0);
  const auto digits = replace_all(mantissa.substr(first, mantissa.find_last_of("123456789") + 1 - first), ".", "");
  return (text[0] == '-' ? "-" : "") + digits + "e" +
         std::to_string(power + (parts.size() > 1 ? std::stoi(parts[1]) : 0));
}

class Convert : public testing::Test {
 protected:
  /// The first value of a query as text, or its error.
  std::string outcome(const Sql& query) {
    try {
      const Row row = duck.query(as_text(query)).rows.at(0);
      return row.is_null(0) ? "NULL" : row.text(0);
    } catch (const QueryFailure& failure) {
      return failure.what();
    }
  }

  static Sql typed(const std::string& text, const Type& type) { return sql("CAST({} AS {})", Literal{text}, type); }

  static Sql converted(const Sql& value, const Type& from, const Type& to, CastMode mode, bool stored = false) {
    return convert_query(sql("SELECT {} AS {} -- a comment", value, Identifier{kName}),
                         {{.from = {kName, from}, .to = {kName, to}, .mode = mode, .stored = stored}});
  }

  std::string parsed(const std::string& text, const std::string& type, CastMode mode = CastMode::Assign) {
    return outcome(converted(to_sql(Literal{text}), {TypeId::Varchar}, parse_type(type), mode));
  }

  Connection duck{Database()};
};

TEST_F(Convert, BoundaryValuesOfEveryStrictPairArriveUnchangedOrFailByName) {
  int failures = 0;
  const auto samples = sample_scalars();
  for (const auto& [from, values] : samples) {
    for (const auto& text : values) {
      const std::string before = outcome(sql("SELECT {}", typed(text, from)));
      for (const auto& [to, unused] : samples) {
        if (weakest_mode(from, to) != CastMode::Strict) continue;
        SCOPED_TRACE(text + " from " + to_string(from) + " to " + to_string(to));
        const Sql query = converted(typed(text, from), from, to, CastMode::Strict);
        const std::string after = outcome(query);
        if (after.starts_with(kFailed)) {
          EXPECT_FALSE(holds_every_value(from, to));
          EXPECT_THAT(after, HasSubstr("'" + before + "'"));
          ++failures;
        } else if (from.id == TypeId::Float) {
          EXPECT_EQ(outcome(sql("SELECT {}", typed(after, from))), before);
        } else if (is_numeric(from.id)) {
          EXPECT_EQ(plain_number(after), plain_number(before));
        } else {
          EXPECT_THAT(after, testing::AnyOf(before, before + " 00:00:00"));
        }
      }
    }
  }
  EXPECT_GT(failures, 100);
}

TEST_F(Convert, EveryOtherPairThatAModeAllowsHasACast) {
  const auto samples = sample_scalars();
  for (const auto& [from, values] : samples) {
    for (const auto& [to, targets] : samples) {
      const auto mode = weakest_mode(from, to);
      if (!mode || mode == CastMode::Strict || (to.id == TypeId::Decimal && to.width != 18)) continue;
      const bool from_text = from.id == TypeId::Varchar;
      SCOPED_TRACE(to_string(from) + " to " + to_string(to));
      const std::string first = outcome(converted(typed(from_text ? targets[0] : values[0], from), from, to, *mode));
      if (from.id != TypeId::Enum && to.width != 3) {
        EXPECT_THAT(first, testing::Not(testing::AnyOf(StartsWith(kFailed), HasSubstr("cast"), "NULL")));
      }
      const std::string last = outcome(converted(typed(values.back(), from), from, to, *mode));
      if (!last.starts_with(kFailed)) {
        EXPECT_THAT(last, testing::Not(testing::ContainsRegex("cast|onver|range|NULL")));
      }
    }
  }
}

TEST_F(Convert, AssignParsesTextExactly) {
  for (const auto& [text, type, expected] : std::vector<std::array<std::string, 3>>{
           {" 007 ", "BIGINT", "7"},
           {"-2.000", "TINYINT", "-2"},
           {"1.5e3", "INTEGER", "1500"},
           {"1.230", "DECIMAL(18,2)", "1.23"},
           {".5", "DECIMAL(18,2)", "0.50"},
           {"120e-3", "DECIMAL(18,2)", "0.12"},
           {"0.1", "DOUBLE", "0.1"},
           {"0.10000000000000001", "DOUBLE", "0.1"},
           {"0.30000000000000004", "DOUBLE", "0.30000000000000004"},
           {"9007199254740992", "DOUBLE", "9007199254740992.0"},
           {"1E300", "DOUBLE", "1e+300"},
           {"-Infinity", "FLOAT", "-inf"},
           {"2026-01-02 00:00:00", "DATE", "2026-01-02"},
           {"2026-01-02T03:04:05.678900000Z", "TIMESTAMP", "2026-01-02 03:04:05.6789"},
           {"2026-01-02 03:04:05+02:00", "TIMESTAMPTZ", "2026-01-02 01:04:05+00"},
           {"2026-01-02 03:04:05 Europe/Paris", "TIMESTAMPTZ", "2026-01-02 02:04:05+00"},
           {"3:04", "TIME", "03:04:00"},
           {"yes", "BOOLEAN", "true"},
       }) {
    EXPECT_EQ(parsed(text, type), expected) << text;
  }
}

TEST_F(Convert, AssignNeverRoundsOrTruncates) {
  for (const auto& [text, type] : std::vector<std::array<std::string, 2>>{
           {"1.5", "BIGINT"},
           {"15e-1", "BIGINT"},
           {"1e-30", "BIGINT"},
           {"", "BIGINT"},
           {"-", "BIGINT"},
           {"0x10", "BIGINT"},
           {"300", "TINYINT"},
           {"1.239", "DECIMAL(18,2)"},
           {"1.0000000000000000000000000000000000000000001", "DECIMAL(38,2)"},
           {"9007199254740993", "DOUBLE"},
           {"0.12345678901234567890", "DOUBLE"},
           {"1e400", "DOUBLE"},
           {"1e-400", "DOUBLE"},
           {"16777217", "FLOAT"},
           {"2026-01-02 12:00:00", "DATE"},
           {"01-02-03", "DATE"},
           {"2026-02-30", "DATE"},
           {"2026-01-02 03:04:05+02", "TIMESTAMP"},
           {"2026-01-02 03:04:05.1234567", "TIMESTAMP"},
           {"2026-01-02 03:04:05.5", "TIMESTAMP_S"},
           {"2026-01-02 03:04:05 Nowhere/Land", "TIMESTAMPTZ"},
           {"2026-01-02 03:04:05", "TIME"},
           {"03:04:05+02", "TIME"},
           {"urn:1", "UUID"},
       }) {
    EXPECT_THAT(parsed(text, type), StartsWith(kFailed + ": the value '" + text + "'")) << type;
  }
}

TEST_F(Convert, ANumberParsesToItsValueOrFails) {
  EXPECT_TRUE(rc::check([&] {
    const int digits = *rc::gen::inRange(1, 1000);
    const int point = *rc::gen::inRange(0, 3);
    const int exponent = *rc::gen::resize(100, rc::gen::inRange(-6, 7));
    std::string text = "00" + std::to_string(digits);
    text = text.insert(text.size() - point, ".") + "e" + std::to_string(exponent);
    std::int64_t millionths_of_cents = digits;
    for (int i = 0; i < 8 + exponent - point; ++i) millionths_of_cents *= 10;
    const std::string result = parsed(text, "DECIMAL(18,2)");
    if (millionths_of_cents % 1'000'000 != 0) {
      RC_ASSERT(result.starts_with(kFailed));
    } else {
      RC_ASSERT(parse_integer(replace_all(result, ".", "")) == millionths_of_cents / 1'000'000);
    }
  }));
}

TEST_F(Convert, ExplicitRoundsButNeverCutsTextOrWraps) {
  EXPECT_EQ(parsed("1.5", "BIGINT", CastMode::Explicit), "2");
  EXPECT_THAT(parsed("300", "TINYINT", CastMode::Explicit), StartsWith(kFailed));
  EXPECT_THAT(parsed("four", "VARCHAR(3)", CastMode::Explicit), HasSubstr("'four' is too long for VARCHAR(3)"));
}

TEST_F(Convert, NullPassesUnlessTheColumnIsNotNull) {
  EXPECT_EQ(outcome(converted(sql("NULL::VARCHAR"), {TypeId::Varchar}, {TypeId::Date}, CastMode::Assign)), "NULL");
  for (const char* name : {"DATE", "INTEGER[2]", "STRUCT(a INTEGER[2])", "VARIANT"}) {
    const Type type = parse_type(name);
    EXPECT_THAT(outcome(convert_query(sql("SELECT NULL::{} AS v", type), {{{"v", type}, {"v", type, false}}})),
                HasSubstr("column `v` is NOT NULL"));
  }
}

TEST_F(Convert, GivesTheDestinationsNamesAndOrderAndAddsNothingNeedless) {
  const Type integer{TypeId::Integer};
  const Sql query = sql("SELECT 1 AS a, 2 AS b");
  const Assignments swapped{{{"b", integer}, {"B", {TypeId::BigInt}}}, {{"a", integer}, {"a", integer}}};
  EXPECT_EQ(convert(swapped[0]).text(), R"(CAST("b" AS BIGINT))");
  EXPECT_TRUE(same_shape(duck.describe(convert_query(query, swapped)), {swapped[0].to, swapped[1].to}));
  const Assignments same{{.from = {"a", integer}, .to = {"a", integer}, .in_place = true},
                         {.from = {"b", integer}, .to = {"b", integer}, .in_place = true}};
  EXPECT_EQ(convert_query(query, same).text(), query.text());
}

class Lake : public Convert {
 protected:
  void SetUp() override {
    duck.load_extension("ducklake");
    duck.execute(sql("ATTACH {} AS lake (DATA_PATH {}, DATA_INLINING_ROW_LIMIT 0)",
                     Literal{"ducklake:" + (folder.path() / "catalog").native()}, Literal{folder.path().native()}));
  }

  /// What comes back once `query` is stored, or the error.
  std::string stored(const Sql& query) {
    try {
      duck.execute(sql("CREATE OR REPLACE TABLE lake.t AS {}", query));
    } catch (const QueryFailure& failure) {
      return failure.what();
    }
    return outcome(sql("FROM lake.t"));
  }

  TemporaryDirectory folder;
};

TEST_F(Lake, EveryValueAtEveryDepthIsStoredExactlyOrFailsByName) {
  for (const auto& [type, values] : sample_scalars()) {
    std::vector<Sql> columns;
    Assignments assignments;
    std::vector<std::string> expected;
    for (const auto& text : values) {
      for (const Sql& value : {typed(text, type), sql("{'s': MAP {{0}: array_value({0}, NULL)}}", typed(text, type)),
                               sql("MAP {1: [{'a b': {0}}]}", typed(text, type))}) {
        const Type from = duck.describe(sql("SELECT {}", value)).at(0).type;
        const Type to = std::get<Type>(stored_type(from));
        const std::string result = outcome(converted(value, from, to, CastMode::Strict, true));
        if (result.starts_with(kFailed) && text != values.front()) continue;
        const std::string name = "c" + std::to_string(columns.size());
        columns.push_back(sql("{} AS {}", value, Identifier{name}));
        assignments.push_back({{name, from}, {name, to}});
        // An ARRAY prints unlike a list.
        expected.push_back(outcome(Sql::trusted("SELECT " + replace_all(value.text(), "array_value", "list_value"))));
      }
    }
    SCOPED_TRACE(to_string(type));
    ASSERT_EQ(stored(convert_query(sql("SELECT {}", join(columns)), assignments)), expected.front());
    const Row row = duck.query(as_text(sql("FROM lake.t"))).rows.at(0);
    const Columns described = duck.describe(sql("FROM lake.t"));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(row.text(i), expected[i]);
      EXPECT_EQ(to_string(described[i].type), to_string(assignments[i].to.type));
    }
  }
}

/// When one of these starts to pass through DuckLake unchanged, its workaround can go.
TEST_F(Lake, ChangesOrRefusesTheseWithoutOurHelp) {
  for (const auto& [value, result] : std::vector<std::array<std::string, 2>>{
           {"9007199254740993::HUGEINT", "9007199254740992"},
           {"9007199254740993::UHUGEINT", "9007199254740992"},
           {"INTERVAL 1200 HOURS", "06:57:12.704"},
           {"[INTERVAL 1500 MICROSECONDS]", "00:00:00.001'"},
           {"INTERVAL '-1 day'", "negative intervals"},
           {"'01:02:03+02'::TIMETZ", "23:02:03+00"},
           {"'24:00:00+00'::TIMETZ", "00:00:00+00"},
           {"'infinity'::TIMESTAMP_S", "Could not convert"},
           {"'a'::ENUM('a')", "ENUM"},
           {"array_value(1)", "INTEGER[1]"},
           {"union_value(a := 1)", "UNION"},
           {"'1'::BIT", "BIT"},
           {"1::BIGNUM", "BIGNUM"},
           {"'a' COLLATE nocase", "Collations"},
           {"row(1, 2)", "Duplicate child name"},
           {"[1::VARIANT]", "VARIANT"},
       }) {
    EXPECT_THAT(stored(sql("SELECT {} AS v", Sql::trusted(value))), HasSubstr(result));
  }
}

TEST_F(Lake, KeepsAVariantAndGuardsAReferenceSystem) {
  const Type variant{TypeId::Variant};
  EXPECT_EQ(stored(converted(sql("{'a': [1, 2]}::VARIANT"), variant, variant, CastMode::Strict, true)),
            "{'a': [1, 2]}");
  const Sql point = sql("'POINT (1 2)'::GEOMETRY('OGC:CRS84')");
  EXPECT_EQ(stored(sql("SELECT {} AS v", point)), "POINT (1 2)");
  EXPECT_EQ(outcome(sql("SELECT typeof(v) FROM lake.t")), "GEOMETRY");
  const Type geometry{TypeId::Geometry};
  EXPECT_THAT(stored(converted(point, geometry, geometry, CastMode::Strict, true)), StartsWith(kFailed));
}

}  // namespace
}  // namespace hw::duck
