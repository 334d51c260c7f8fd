#include <fmt/core.h>

#include <array>
#include <span>

#include "base/text.hpp"
#include "connect/acceptance/checks.hpp"

namespace hw::connect::acceptance {
namespace {

using duck::Identifier;
using duck::sql;
using duck::Sql;

struct Sample {
  const char* name;
  const char* type;
  const char* values;  ///< SQL for texts, at most `kRows - 1` of them
};

constexpr int kRows = 8;

/// Every sink must hold these. The last names need quoting everywhere.
constexpr std::array<Sample, 10> kEssential{{
    {"boolean", "BOOLEAN", "'true', 'false'"},
    {"integer", "INTEGER", "'-2147483648', '0', '2147483647'"},
    {"bigint", "BIGINT", "'-9223372036854775808', '9007199254740993', '9223372036854775807'"},
    {"double", "DOUBLE", "'0.1', '0.30000000000000004', '-1.7976931348623157e308', '1e-300'"},
    {"decimal", "DECIMAL(18,2)", "'-9999999999999999.99', '0.01', '1.10'"},
    {"varchar", "VARCHAR",
     R"('', ' a ', 'NULL', '007', 'é漢😀', 'a''b"c\d,' || chr(10) || chr(9), repeat('x', 70000))"},
    {"date", "DATE", "'1900-01-01', '2024-02-29', '9999-12-31'"},
    {"timestamp", "TIMESTAMP", "'1969-12-31 23:59:59.999999', '2026-03-29 02:30:00.000001', '9999-12-31 00:00:00'"},
    {"select", "INTEGER", "'1'"},
    {"Größe (it's)", "INTEGER", "'1'"},
}};

/// A sink may refuse any of these, but may not change it.
constexpr std::array<Sample, 24> kOthers{{
    {"TINYINT", "TINYINT", "'-128', '127'"},
    {"SMALLINT", "SMALLINT", "'-32768', '32767'"},
    {"UTINYINT", "UTINYINT", "'0', '255'"},
    {"USMALLINT", "USMALLINT", "'0', '65535'"},
    {"UINTEGER", "UINTEGER", "'0', '4294967295'"},
    {"UBIGINT", "UBIGINT", "'0', '18446744073709551615'"},
    {"FLOAT", "FLOAT", "'0.1', '16777215', '-3.4e38'"},
    {"wide DECIMAL", "DECIMAL(38,10)", "'-9999999999999999999999999999.9999999999', '0.0000000001'"},
    {"BLOB", "BLOB", R"('', '\x00\xFF\x27a')"},
    {"UUID", "UUID", "'00000000-0000-0000-0000-000000000001', 'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'"},
    {"JSON", "JSON", R"('{"a":[1,null,"é"]}', '"text"', '12')"},
    {"TIMESTAMPTZ", "TIMESTAMPTZ", "'1969-12-31 23:59:59.999999+00', '2026-10-25 02:30:00.000001+05:30'"},
    {"TIMESTAMP_MS", "TIMESTAMP_MS", "'2026-01-01 00:00:00.123'"},
    {"LIST", "INTEGER[]", "'[]', '[1, NULL, 3]'"},
    {"STRUCT", "STRUCT(a INTEGER, b VARCHAR)", "'{a: 1, b: x}', '{a: NULL, b: NULL}'"},
    {"MAP", "MAP(VARCHAR, INTEGER)", "'{}', '{a=1, b=NULL}'"},
    {"NaN and infinity", "DOUBLE", "'nan', 'inf', '-inf'"},
    {"text with NUL", "VARCHAR", "'a' || chr(0) || 'b'"},
    {"TIME", "TIME", "'00:00:00', '23:59:59.999999'"},
    {"TIMETZ", "TIMETZ", "'12:30:00.5+00'"},
    {"TIMESTAMP_NS", "TIMESTAMP_NS", "'2026-01-01 00:00:00.123456789'"},
    {"INTERVAL", "INTERVAL", "'1 year 2 months 3 days 04:05:06.789', '0 seconds'"},
    {"infinite DATE", "DATE", "'infinity', '-infinity'"},
    {"VARIANT", "VARIANT", "'text'"},
}};

/// A column for each sample, which is NULL once its values run out.
Sql rows_of(std::span<const Sample> samples) {
  const auto column = [](const Sample& sample) {
    return sql("CAST([{}][range + 1] AS {}) AS {}", Sql::trusted(sample.values), parse_type(sample.type),
               Identifier{sample.name});
  };
  return sql("SELECT range AS id, {} FROM range({})", duck::join_each(samples, column), kRows);
}

void expect_round_trip(Rig& rig, const project::SinkSpec& sink, const Sql& rows) {
  rig.expect_content(sink, rows, "when read back");
  // A destination that it made itself must take the same columns again.
  rig.deliver({sink, sql("FROM ({}) LIMIT 0", rows)});
}

/// Halves a group that is refused, until the refused samples stand alone.
void try_samples(Rig& rig, std::span<const Sample> samples, std::vector<std::string>& refused) {
  const auto sink = rig.new_sink();
  const Sql rows = rig.keep(rows_of(samples));
  const auto failure = failure_of([&] { rig.deliver({sink, rows}); });
  if (!failure) {
    expect_round_trip(rig, sink, rows);
  } else if (is_misbehaviour(*failure)) {
    throw Failure(*failure);
  } else if (samples.size() == 1) {
    refused.emplace_back(samples.front().name);
  } else {
    try_samples(rig, samples.first(samples.size() / 2), refused);
    try_samples(rig, samples.subspan(samples.size() / 2), refused);
  }
}

}  // namespace

Outcome check_types(Rig& rig) {
  const auto sink = rig.new_sink();
  rig.deliver({sink, rows_of(kEssential)});
  expect_round_trip(rig, sink, rows_of(kEssential));
  std::vector<std::string> refused;
  try_samples(rig, kOthers, refused);
  return passed(refused.empty() ? "" : "refused, with an error: " + join(refused, ", "));
}

}  // namespace hw::connect::acceptance
