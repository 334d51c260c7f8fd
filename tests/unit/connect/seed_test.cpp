#include "connect/seed.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "connect/csv/text_file.hpp"

namespace hw::connect {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;

duck::Connection& connection() {
  static duck::Connection shared{duck::Database()};
  return shared;
}

std::string show(const Diagnostic& diagnostic) {
  return std::string(diagnostic.code->id) + " " + diagnostic.span.str() + " " + diagnostic.message + " / " +
         diagnostic.help;
}

struct Loaded {
  std::string types;  ///< "a BIGINT, b VARCHAR"
  std::string rows;   ///< "1|x;2|NULL"
  std::string said;   ///< every diagnostic
  duck::Table table;
};

/// Loads `bytes` as a seed whose entry in headwater.yml is the flow mapping `options`.
Loaded load(const std::string& bytes, const std::string& options = "") {
  const TemporaryDirectory folder;
  const auto root = folder.path() / "shop [1]";
  write_file(root / "headwater.yml", "name: test\nseeds:\n  main.t: {" + options + "}\n");
  write_file(root / "seeds/t.csv", bytes);
  const auto project = project::load_project(root);
  Diagnostics diagnostics = project.diagnostics;
  Loaded loaded;
  try {
    const Columns columns = describe_seed(project, project.nodes.at(0), diagnostics);
    const Scan scan = scan_seed(connection(), project, project.nodes.at(0));
    EXPECT_TRUE(same_shape(columns, scan.columns));
    EXPECT_TRUE(same_shape(columns, connection().describe(scan.rows)));
    std::vector<std::string> types;
    for (const auto& column : columns) types.push_back(column.name + " " + to_string(column.type));
    loaded.types = join(types, ", ");
    loaded.table = connection().query(duck::as_text(scan.rows));
    std::vector<std::string> rows;
    for (const auto& row : loaded.table.rows) {
      std::vector<std::string> values;
      for (const auto& value : row.values) values.push_back(value.value_or("NULL"));
      rows.push_back(join(values, "|"));
    }
    loaded.rows = join(rows, ";");
  } catch (const Failure& failure) {
    diagnostics.push_back(failure.diagnostic);
  }
  for (const auto& diagnostic : diagnostics) loaded.said += show(diagnostic) + "\n";
  return loaded;
}

/// The type and the values of a column `v` with these values, as "TYPE: a;b".
std::string column(const std::vector<std::string>& values, const std::string& options = "", char delimiter = ',') {
  std::string bytes = std::string("v") + delimiter + "\n";
  for (const auto& value : values) bytes += quote(value, '"') + delimiter + "\n";
  const Loaded loaded = load(bytes, options);
  return loaded.types.empty() ? loaded.said : loaded.types.substr(2) + ": " + loaded.rows;
}

std::string utf16(std::u16string_view text) { return {reinterpret_cast<const char*>(text.data()), text.size() * 2}; }

TEST(Seed, LoadsWhatASpreadsheetSavesLikeACleanFile) {
  const std::vector<std::string> files = {
      "id,name,price,day\n1,Café,1234.50,2026-01-31\n2,Tea,0.25,2026-02-01\n",
      "\xEF\xBB\xBFid,name,price,day\r\n1,Café,1234.50,2026-01-31\r\n2,Tea,0.25,2026-02-01",
      "id,name,price,day\r1,Café,1234.50,2026-01-31\r2,Tea,0.25,2026-02-01\r",
      "id,name,price,day\r\n1,Café,1234.50,2026-01-31\n2,Tea,0.25,2026-02-01\r\n",
      "id;name;price;day\r\n1;Café;1.234,50;31.01.2026\r\n2;Tea;0,25;01.02.2026\r\n;;;\r\n;;;\r\n",
      utf16(u"\uFEFFid\tname\tprice\tday\r\n1\tCafé\t1234.50\t1/31/2026\r\n2\tTea\t0.25\t2/1/2026\r\n"),
      "Price list,,,\n,,,\nid,name,price,day\n1,Café,\"1,234.50\",31 Jan 2026\n\n   \n2,Tea,0.25,1 Feb 2026\n",
      "Price list\nid,name,price,day\n1,Café,1234.50,2026/01/31\n2,Tea,0.25,2026/02/01\n",
      "# Exported: today\n# By: ann, bo\nid,name,price,day\n1,Café,1234.50,2026-01-31\n2,Tea,0.25,2026-02-01\n",
      "sep=|\nid|name|price|day\n1|Café|1.23450E+03|2026-01-31\n2|Tea|2.5E-01|2026-02-01\n",
      "id, name, price, day\n1, Café, 1234.50, 2026-01-31\n2, \"Tea\", 0.25, 2026-02-01\n",
      "\"id \",name,price,day,\n\"1\",\"Café\",\"1234.50\",\"2026-01-31\",\n2,Tea,0.25,2026-02-01,\n",
  };
  for (const auto& file : files) {
    const Loaded loaded = load(file);
    EXPECT_EQ(loaded.types, "id BIGINT, name VARCHAR, price DECIMAL(18,2), day DATE") << file << loaded.said;
    EXPECT_EQ(loaded.rows, "1|Café|1234.50|2026-01-31;2|Tea|0.25|2026-02-01") << file;
  }
}

TEST(Seed, InfersATypeThatChangesNoValue) {
  EXPECT_EQ(column({"10115", "01067"}), "VARCHAR: 10115;01067");
  EXPECT_EQ(column({"+4930123"}), "VARCHAR: +4930123");
  EXPECT_EQ(column({"12E3", "45"}), "VARCHAR: 12E3;45");
  EXPECT_EQ(column({"192.168.100.200"}), "VARCHAR: 192.168.100.200");
  EXPECT_EQ(column({"123 456 789"}), "VARCHAR: 123 456 789");
  EXPECT_EQ(column({"-9223372036854775808", "9007199254740993"}), "BIGINT: -9223372036854775808;9007199254740993");
  EXPECT_EQ(column({"9223372036854775808"}), "VARCHAR: 9223372036854775808");
  EXPECT_EQ(column({"9007199254740993", "0.125"}), "DECIMAL(38,3): 9007199254740993.000;0.125");
  EXPECT_EQ(column({"0.30000000000000004", "1"}), "DOUBLE: 0.30000000000000004;1.0");
  EXPECT_EQ(column({"0.12345678901234567890123"}), "DECIMAL(38,23): 0.12345678901234567890123");
  EXPECT_EQ(column({"1.5", "NaN", "-inf"}), "DOUBLE: 1.5;nan;-inf");
  EXPECT_EQ(column({"9007199254740993", "NaN"}), "VARCHAR: 9007199254740993;NaN");
  EXPECT_EQ(column({"6.02e+23", "1e-300"}), "DOUBLE: 6.02e+23;1e-300");
  EXPECT_EQ(column({"−5", "1\u00A0234"}), "BIGINT: -5;1234");
  EXPECT_EQ(column({"TRUE", "false"}), "BOOLEAN: true;false");
  EXPECT_EQ(column({"yes", "no"}), "VARCHAR: yes;no");
  EXPECT_EQ(column({"2026-02-30"}), "VARCHAR: 2026-02-30");
  EXPECT_EQ(column({"2026-01-31", "2026-01-31T08:00"}), "TIMESTAMP: 2026-01-31 00:00:00;2026-01-31 08:00:00");
  EXPECT_EQ(column({"1/31/2026 1:05 PM"}), "TIMESTAMP: 2026-01-31 13:05:00");
  EXPECT_EQ(column({"2026-01-31 08:00:00.123456789"}), "TIMESTAMP_NS: 2026-01-31 08:00:00.123456789");
  EXPECT_EQ(column({"2026-01-31T08:00:00+0530"}), "TIMESTAMP WITH TIME ZONE: 2026-01-31 02:30:00+00");
  EXPECT_EQ(column({"2026-01-31 08:00Z", "2026-01-31 08:00"}), "VARCHAR: 2026-01-31 08:00Z;2026-01-31 08:00");
  EXPECT_EQ(column({"8:00:00"}), "TIME: 08:00:00");
}

TEST(Seed, InfersFromTheLastRowToo) {
  std::string bytes = "a,b\n";
  for (int i = 0; i < 50'000; ++i) bytes += "1,2\n";
  EXPECT_EQ(load(bytes + "007,0.5\n").types, "a VARCHAR, b DECIMAL(18,1)");
}

TEST(Seed, NamesTheLineColumnValueAndSettingOfWhatIsAmbiguous) {
  EXPECT_THAT(column({"01/01/2026", "01/02/2026"}),
              AllOf(HasSubstr("HW0510 seeds/t.csv:3:2 `01/02/2026` in column `v`"),
                    HasSubstr("`date_format: \"%d/%m/%Y\"` to read it as 2026-02-01")));
  EXPECT_EQ(column({"01/02/2026"}, "date_format: '%m/%d/%Y'"), "DATE: 2026-01-02");
  EXPECT_THAT(column({"1/31/26"}), HasSubstr("date_format: \"%m/%d/%y\""));
  EXPECT_THAT(column({"5", "1,234"}),
              AllOf(HasSubstr("t.csv:3:2 `1,234`"), HasSubstr("`decimal_separator: \".\"` to read it as 1234")));
  EXPECT_THAT(column({"1.234"}, "", ';'), HasSubstr("HW0510"));
  EXPECT_THAT(column({"1,2"}), HasSubstr("HW0510"));
  EXPECT_EQ(column({"1.234"}), "DECIMAL(18,3): 1.234");
  EXPECT_EQ(column({"1.234"}, "decimal_separator: ','", ';'), "BIGINT: 1234");
  EXPECT_EQ(column({"1 234"}, "thousands_separator: ' '"), "BIGINT: 1234");
  EXPECT_EQ(column({"1,234"}, "columns: {v: VARCHAR}"), "VARCHAR: 1,234");
}

TEST(Seed, LetsOneColumnSettleTheNotationOfAnother) {
  EXPECT_EQ(load("a;b;c;d\n1.234;0,5;01/02/2026;13/02/2026\n").rows, "1234|0.5|2026-02-01|2026-02-13");
}

TEST(Seed, RefusesAValueThatItsDeclaredTypeWouldChange) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"BIGINT", "1.5"},
      {"BIGINT", "15e-1"},
      {"BIGINT", "0x10"},
      {"TINYINT", "128"},
      {"UINTEGER", "-1"},
      {"DECIMAL(5,2)", "1.2391"},
      {"DECIMAL(5,2)", "1000"},
      {"DOUBLE", "1e999"},
      {"DATE", "2026-01-31 08:00:00"},
      {"DATE", "2026-02-30"},
      {"TIMESTAMP", "2026-01-31 08:00:00+02"},
      {"TIMESTAMP", "2026-01-31 08:00:00.1234567"},
      {"VARCHAR(2)", "abc"},
      {"BOOLEAN", "maybe"},
  };
  for (const auto& [type, value] : cases) {
    EXPECT_THAT(load("k,v\n1," + value + "\n", "columns: {v: '" + type + "'}").said,
                HasSubstr("HW0512 seeds/t.csv:2:3 `" + value + "` in column `v`"));
  }
  EXPECT_THAT(load("k,v\n1,\n", "columns: {v: BIGINT NOT NULL}").said, HasSubstr("line 2, is NULL"));
  EXPECT_EQ(column({"007", "12.0"}, "columns: {v: INTEGER}"), "INTEGER: 7;12");
  EXPECT_EQ(column({"20260131"}, "date_format: '%Y%m%d', columns: {v: DATE}"), "DATE: 2026-01-31");
  EXPECT_EQ(column({"3 days"}, "columns: {v: INTERVAL}"), "INTERVAL: 3 days");
}

TEST(Seed, RefusesAMalformedTableAtItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a,b\n\"x\ny\",2\n1,2,3\n", "HW0508 seeds/t.csv:4:5 line 4 has 3 fields, but the header has 2"},
      {"a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 2 has 3 fields"},
      {"a,b,c\n1,2,3\n4,5\n", "line 3 has 2 fields"},
      {"a,b\n1,\"open\n2,x\n", "line 2 has a quote that is never closed"},
      {"a,b\n1,\"5\" nails\n", "line 2 has text after"},
      {"a,b,A\n1,2,3\n", "HW0507 seeds/t.csv:1:5 the header names two columns `A`"},
      {"a,,c\n1,2,3\n", "column 2 has no name"},
      {"1,2\n3,4\n", "`header: false`"},
      {"", "seeds/t.csv is empty"},
      {"PK\3\4zip", "not a text file"},
      {"a,b\né,1\n\xE9,2\n", "line 3 is not UTF-8"},
      {"item,n\nx,1\ny,2\nTotal,3\n", "`footer_rows: 1`"},
  };
  for (const auto& [file, message] : cases) EXPECT_THAT(load(file).said, HasSubstr(message)) << file;
}

TEST(Seed, TakesSettings) {
  EXPECT_EQ(load("item,n\nx,1\nTotal,1\n\nThe end\n", "footer_rows: 2").rows, "x|1");
  EXPECT_EQ(load("item,n\nx,1\nTotal,1\n", "footer_rows: 0").rows, "x|1;Total|1");
  EXPECT_EQ(load("x,y\n\na,b\n1,2\n", "skip_rows: 2").types, "a BIGINT, b BIGINT");
  EXPECT_EQ(load("1,2\n", "header: false").types, "column1 BIGINT, column2 BIGINT");
  EXPECT_EQ(load("a:b\n1:2\n", "delimiter: ':'").rows, "1|2");
  EXPECT_EQ(load("a\n\xC4\xE0\n", "encoding: windows-1251").rows, "Да");
  EXPECT_EQ(load("a,b\n1,n/a\nn/a,x\n", "null_values: n/a").rows, "1|NULL;NULL|x");
  EXPECT_EQ(load("a,b\n1, x \n", "trim: true").rows, "1|x");
  EXPECT_THAT(load("a\n", "delimeter: ';'").said, HasSubstr("did you mean `delimiter`?"));
  EXPECT_THAT(load("a\n", "date_format: dd/mm").said, HasSubstr("HW0503 headwater.yml:3"));
  EXPECT_THAT(load("zip\n1\n", "columns: {zips: VARCHAR}").said, HasSubstr("did you mean `zip`?"));
}

TEST(Seed, NeverGuessesAnEncoding) {
  const std::string polish =
      "city\nOslo\n\xA3\xF3"
      "d\x9F\n";
  EXPECT_THAT(load(polish).said, AllOf(HasSubstr("HW0505 seeds/t.csv:3:1"), HasSubstr("`encoding: windows-1252`")));
  EXPECT_EQ(load(polish, "encoding: windows-1250").rows, "Oslo;Łódź");
  EXPECT_THAT(load("a\rb\r\xE9\r").said, HasSubstr("line 3 is not UTF-8"));
  EXPECT_THAT(load("a\nb\n\x81\n", "encoding: windows-1252").said, HasSubstr("line 3 is not windows-1252"));
  EXPECT_THAT(load("a\n\xC3").said, HasSubstr("line 2 is not UTF-8"));
  EXPECT_THAT(load("a\n", "encoding: latin1//IGNORE").said, HasSubstr("`encoding` cannot be"));
  // A mark is believed, so one setting serves a folder of old and new exports.
  EXPECT_EQ(load("\xEF\xBB\xBF"
                 "a\né\n",
                 "encoding: windows-1250")
                .rows,
            "é");
  const std::u32string_view wide = U"\uFEFFa\né\n";
  EXPECT_EQ(load({reinterpret_cast<const char*>(wide.data()), wide.size() * 4}).rows, "é");
}

TEST(Seed, NeverLetsLoneQuotesSwallowRowsUnsaid) {
  const std::string dittos = "id\tsize\n1\t\"\n2\tbig\n3\t\"\n4\tsmall\n";
  EXPECT_THAT(load(dittos).said, AllOf(HasSubstr("HW1400 seeds/t.csv:2:4"), HasSubstr("`quote: none`")));
  EXPECT_EQ(load(dittos).rows, "");
  EXPECT_EQ(load(dittos, "quote: none").rows, "1|\";2|big;3|\";4|small");
  EXPECT_EQ(load(dittos, "quote: '\"'").rows, "1|\n2\tbig\n3\t;4|small");
  for (const std::string& file : {"a\tb\tc\r1\t\"x\t2\r3\t12\"\t4\r"s, "a,b\n1,\"\n2,x\n3,\"\n"s, "a\n\"\nx\n\"\n"s}) {
    EXPECT_THAT(load(file, "columns: {a: VARCHAR}").said, HasSubstr("HW1400")) << file;
  }
  EXPECT_EQ(load("a\tb\n1\t\"two\nlines\"\n").said + load("a,b\n1,\"Main St\nSalem, OR\"\n").said, "");
}

TEST(Seed, TakesOtherQuotesAndEscapes) {
  EXPECT_EQ(load("a,b\n1,'it''s, \"so\"'\n", "quote: \"'\"").rows, "1|it's, \"so\"");
  EXPECT_EQ(load(R"(a,b,c)"
                 "\n"
                 R"("say \"hi\", twice","C:\\",C:\dir\,x)",
                 R"(escape: '\')")
                .rows,
            R"(say "hi", twice|C:\|C:\dir,x)");
  EXPECT_EQ(load("a\tb\n\\N\tx\\\ny\"\n", R"(quote: none, escape: '\', null_values: '\N')").rows, "NULL|x\ny\"");
  EXPECT_THAT(load("a,b\n1,\"say \\\"hi\\\"\"\n").said, HasSubstr("`escape: '\\'`"));
  EXPECT_THAT(load("a\n", "quote: ','").said, HasSubstr("HW0503"));
}

TEST(Seed, FailsWhereItsFileGrowsDuringTheLoad) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "headwater.yml", "name: test\n");
  write_file(folder.path() / "seeds/t.csv", "a\n1");
  const auto project = project::load_project(folder.path());
  const Scan scan = scan_seed(connection(), project, project.nodes.at(0));
  scan.confirm();
  std::ofstream(folder.path() / "seeds/t.csv", std::ios::app) << "00\n";
  EXPECT_THAT(scan.confirm, testing::ThrowsMessage<Failure>(HasSubstr("changed while it was being loaded")));
}

TEST(Seed, PlacesAnErrorAtAnyLineInLittleMemory) {
  const auto place_under_a_cap = [] {
    std::uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit cap{pages * getpagesize() + (64U << 20U), RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &cap);
    _exit(csv::Place{"t.csv", 5'000'000'000, "a,b", 2, 1}.span().str() == "t.csv:5000000000:3" ? 0 : 1);
  };
  EXPECT_EXIT(place_under_a_cap(), testing::ExitedWithCode(0), "");
}

TEST(Seed, KeepsTextAsWrittenAndSaysSo) {
  const Loaded loaded = load("n,s\n1,a\n2, b \nn/a,c\n");
  EXPECT_EQ(loaded.rows, "1|a;2| b ;n/a|c");
  EXPECT_THAT(loaded.said, AllOf(HasSubstr("null_values: [\"n/a\"]"), HasSubstr("`trim: true`")));
  EXPECT_EQ(load("name\nSmith; Jo\nDoe; Al\n").rows, "Smith; Jo;Doe; Al");
}

TEST(Seed, ReadsRowsLongerThanABlock) {
  const std::string text = std::string(3'000'000, 'x') + "\né";
  EXPECT_EQ(load("a,b\n1,\"" + text + "\"\n").rows, "1|" + text);
}

TEST(Seed, ReadsBackAnyText) {
  const auto piece = rc::gen::element<std::string>("a", "é", ",", ";", "\"", "\n", "\r", "\r\n", " ", "\t", "\\", "1");
  EXPECT_TRUE(rc::check([&] {
    const std::string ending = *rc::gen::element<std::string>("\n", "\r\n", "\r");
    std::vector<std::string> texts;
    std::string bytes = "id,text" + ending;
    for (const auto& pieces : *rc::gen::resize(6, rc::gen::container<std::vector<std::vector<std::string>>>(
                                                      rc::gen::container<std::vector<std::string>>(piece)))) {
      const std::string& text = texts.emplace_back(join(pieces, ""));
      const bool bare = !text.empty() && text.find_first_of(",\"\r\n") == std::string::npos;
      bytes += "1," + (bare ? text : quote(text, '"')) + ending;
    }
    const Loaded loaded = load(bytes, "keep_empty_text: true, columns: {text: VARCHAR}");
    std::vector<std::string> read;
    for (const auto& row : loaded.table.rows) read.push_back(row.values[1].value_or("NULL"));
    RC_ASSERT(read == texts);
  }));
}

}  // namespace
}  // namespace hw::connect
