#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "duck/lexer.hpp"
#include "project/config_reader.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

const std::vector<std::string> kTestKinds = {"unique",        "not_null",   "accepted_values",
                                             "relationships", "expression", "row_count"};

Arguments last_arguments(Scanner& words) {
  Arguments arguments(words.arguments(), words.whole(), words.usage());
  words.expect_end();
  return arguments;
}

void read_materialize(Scanner& words, NodeOptions& options) {
  const Word kind = words.word("a write strategy");
  options.materialize = {materialize_strategy(kind, last_arguments(words)), words.whole()};
}

void read_materialize_map(const ConfigValue& map, std::string_view /*usage*/, NodeOptions& options) {
  Arguments arguments(map, "{strategy: merge, key: [id]}");
  const Word kind = arguments.take("strategy");
  options.materialize = {materialize_strategy(kind, arguments), kind.span};
}

void read_partitioned(Scanner& words, NodeOptions& options) {
  if (words.at_argument()) words.fail("the kind of partition is missing", words.whole());
  const Word kind = words.word("the kind of partition");
  options.partitioned = {partition_strategy(kind, last_arguments(words)), words.whole()};
}

void read_partitioned_map(const ConfigValue& map, std::string_view /*usage*/, NodeOptions& options) {
  Arguments arguments(map, "{grain: daily, column: c, start: 2026-01-31}");
  const Word kind = arguments.take("grain");
  options.partitioned = {partition_strategy(kind, arguments), kind.span};
}

template <class Enum>
Located<Enum> read_choice(Scanner& words, const std::vector<std::string>& choices) {
  const Word word = words.word("a policy");
  return {static_cast<Enum>(choice(word, "a policy", choices)), word.span};
}

Severity severity_of(const Word& word) {
  return choice(word, "a severity", {"error", "warn"}) == 0 ? Severity::Error : Severity::Warning;
}

/// It is put inside parentheses in a larger query, so it must not be able to leave them.
test::Expression read_expression(Scanner& words) {
  Word text = words.rest("a SQL condition");
  const auto tokens = duck::tokenize(text.value);
  if (tokens.empty()) words.fail("a SQL condition is missing", text.span);
  int depth = 0;
  for (const auto& token : tokens) {
    depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
    if (depth >= 0 && !token.is(";")) continue;
    throw Failure(kMalformedOption, fmt::format("`{}` cannot stand here in a condition", token.text),
                  part_of(text, token.offset, 1), "write one SQL expression that is true for every good row");
  }
  return {text.value.substr(0, tokens.back().end()), part_of(text, 0, tokens.back().end())};
}

decltype(TestSpec::kind) read_test_kind(const Word& kind, Scanner& words) {
  const std::string& name = kTestKinds[choice(kind, "a kind of test", kTestKinds)];
  if (name == "expression") return read_expression(words);
  if (name == "row_count") return test::RowCount{};
  if (name == "unique") return test::Unique{names_of(words.words("a column"))};
  if (name == "not_null") return test::NotNull{names_of(words.words("a column"))};
  std::string column = names_of({words.word("a column")})[0];
  if (name == "relationships") {
    words.expect("->");
    return test::Relationships{std::move(column), words.column().value};
  }
  words.expect("=");
  test::AcceptedValues accepted{std::move(column)};
  for (auto& value : words.words("a value")) accepted.values.push_back(std::move(value.value));
  return accepted;
}

std::optional<std::int64_t> read_bound(const std::optional<Word>& word) {
  const auto number = word ? parse_integer(word->value) : std::nullopt;
  if (!word || number >= 0) return number;
  throw Failure(kMalformedOption, fmt::format("`{}` is not a number of rows", word->value), word->span,
                "write a whole number, such as 1000");
}

double read_percentage(const Word& word) {
  const char* end = word.value.data() + word.value.size();
  double share = -1;
  const char* rest = std::from_chars(word.value.data(), end, share, std::chars_format::fixed).ptr;
  if (std::string_view(rest, end) == "%" && share >= 0 && share <= 100) return share;
  throw Failure(kMalformedOption, fmt::format("`{}` is not a percentage", word.value), word.span,
                "write one from 0% to 100%, as in `drop=50%`");
}

test::RowCount read_row_count(const Arguments& arguments, const Span& span) {
  arguments.allow("`row_count`", {"min", "max", "drop", "name", "severity"});
  test::RowCount bounds{read_bound(arguments.optional("min")), read_bound(arguments.optional("max"))};
  if (const auto drop = arguments.optional("drop")) bounds.drop = read_percentage(*drop);
  if (!bounds.min && !bounds.max && !bounds.drop) bounds.min = 1;
  if (bounds.max && bounds.min > bounds.max) throw Failure(kConflict, "`min` is above `max`", span, "swap them");
  return bounds;
}

void add_test(TestSpec test, const Arguments& arguments, NodeOptions& options) {
  if (std::holds_alternative<test::RowCount>(test.kind)) {
    test.kind = read_row_count(arguments, test.span);
  } else {
    arguments.allow("a test", {"name", "severity"});
  }
  test.name = arguments.text("name").value_or("");
  if (const auto severity = arguments.optional("severity")) test.severity = severity_of(*severity);
  options.tests.push_back(std::move(test));
}

void read_test(Scanner& words, NodeOptions& options) {
  auto arguments = words.arguments();
  const Word kind = words.word("the kind of test");
  TestSpec test{.kind = read_test_kind(kind, words), .span = words.whole()};
  for (auto& argument : words.arguments()) arguments.push_back(std::move(argument));
  words.expect_end();
  add_test(std::move(test), Arguments(std::move(arguments), words.whole(), words.usage()), options);
}

/// `{unique: [a, b], severity: warn}`.
void read_test_map(const ConfigValue& map, std::string_view usage, NodeOptions& options) {
  ConfigValue others = map;
  const auto is_kind = [](const ConfigEntry& e) { return e.key.value != "name" && e.key.value != "severity"; };
  const auto found = std::ranges::find_if(others.entries, is_kind);
  if (found == others.entries.end()) {
    throw Failure(kMalformedOption, "the kind of test is missing", map.span, choose_from("", kTestKinds));
  }
  auto [kind, value] = *found;
  others.entries.erase(found);
  if (value.kind == ConfigValue::Kind::List && (kind.value == "unique" || kind.value == "not_null")) {
    Names quoted;
    for (const auto& item : value.items) quoted.push_back(quote(text_of(item, "a column").value, '"'));
    value = {.kind = ConfigValue::Kind::Scalar, .text = join(quoted, ","), .span = value.span};
  }
  if (kind.value == "row_count" && value.kind != ConfigValue::Kind::Scalar) {
    for (const auto& bound : entries_of(value, "`row_count`")) others.entries.push_back(bound);
    return add_test({.kind = test::RowCount{}, .span = kind.span}, Arguments(others, usage), options);
  }
  Scanner words(value, usage);
  TestSpec test{.kind = read_test_kind(kind, words), .span = kind.span};
  if (!words.at_end() && kind.value == "row_count")
    words.fail("`row_count` takes a map here, such as {min: 1}", value.span);
  words.expect_end();
  add_test(std::move(test), Arguments(others, usage), options);
}

void add_sink(const Word& connection, const Word& entity, const Arguments& arguments, const Span& span,
              NodeOptions& options) {
  arguments.allow("a sink", {"mode", "key", "partition_by", "format", "cast"});
  const auto mode = choice(arguments.required("mode"), "a sink's mode", {"replace", "append", "merge"});
  WrittenSink sink{{.connection = connection.value,
                    .entity = entity.value,
                    .mode = static_cast<SinkMode>(mode),
                    .key = arguments.names("key"),
                    .partition_by = arguments.names("partition_by"),
                    .format = arguments.text("format"),
                    .span = span}};
  if (const auto cast = arguments.optional("cast")) sink.cast = cast_mode(*cast);
  options.sinks.push_back(std::move(sink));
}

void read_sink(Scanner& words, NodeOptions& options) {
  const Word connection = words.word("a connection");
  const Word entity = words.entity("the table or path to write");
  if (entity.value.starts_with("mode=")) words.fail("the table or path to write is missing", entity.span);
  add_sink(connection, entity, last_arguments(words), words.whole(), options);
}

void read_sink_map(const ConfigValue& map, std::string_view /*usage*/, NodeOptions& options) {
  Arguments arguments(map, "{connection: crm, entity: reports.orders, mode: replace}");
  const Word connection = arguments.take("connection");
  const Word entity = arguments.take("entity");
  add_sink(connection, entity, arguments, connection.span, options);
}

template <class Declarations>
void refuse_second(const Declarations& earlier, const Word& column, std::string_view what) {
  if (std::ranges::none_of(earlier, [&](const auto& other) { return iequals(other.column, column.value); })) return;
  throw Failure(kConflict, fmt::format("`{}` already has {}", column.value, what), column.span,
                "keep one; end a line with `\\` to go on in the next");
}

void read_column(Scanner& words, NodeOptions& options) {
  const Word column = words.word("a column");
  refuse_second(options.lineage, column, "declared lineage");
  DeclaredLineage lineage{.column = column.value, .span = column.span};
  words.expect("<-");
  do {
    lineage.inputs.push_back(words.column());
  } while (words.take(","));
  options.lineage.push_back(std::move(lineage));
}

void add_doc(const Word& column, std::string text, NodeOptions& options) {
  refuse_second(options.docs, column, "a description");
  options.docs.push_back({column.value, std::move(text), column.span});
}

void read_doc(Scanner& words, NodeOptions& options) {
  const Word column = words.word("a column");
  auto parts = split(words.rest("the description").value, ' ');
  std::erase(parts, "");
  add_doc(column, join(parts, " "), options);
}

void read_doc_map(const ConfigValue& map, std::string_view /*usage*/, NodeOptions& options) {
  for (const auto& [column, text] : map.entries) {
    add_doc(column, std::string(trim(text_of(text, "a description").value)), options);
  }
}

void add_rename(const Word& from, const Word& to, NodeOptions& options) {
  const auto is_gone = [&](const RenamedColumn& earlier) {
    return iequals(earlier.from, from.value) || iequals(earlier.from, to.value);
  };
  if (iequals(from.value, to.value) || std::ranges::any_of(options.renamed_columns, is_gone)) {
    throw Failure(kConflict, fmt::format("`{}` cannot be renamed to `{}`", from.value, to.value), from.span,
                  "give each old name once, the oldest first, and do not use it as a new one; names ignore case");
  }
  options.renamed_columns.push_back({from.value, to.value, from.span});
}

void read_rename(Scanner& words, NodeOptions& options) {
  do {
    const Word from = words.word("the old name");
    words.expect("->");
    add_rename(from, words.word("the new name"), options);
  } while (words.take(","));
}

void read_rename_map(const ConfigValue& map, std::string_view /*usage*/, NodeOptions& options) {
  for (const auto& [from, to] : map.entries) add_rename(from, text_of(to, "the new name"), options);
}

void read_reads(Scanner& words, NodeOptions& options) {
  std::vector<Located<RelationName>> relations;
  do {
    relations.push_back(words.relation());
  } while (words.take(","));
  std::optional<Exchange> format;
  if (words.at_argument()) {
    const Arguments arguments(words.arguments(), words.whole(), words.usage());
    arguments.allow("reads", {"format"});
    format =
        choice(arguments.required("format"), "a format", {"csv", "parquet"}) == 0 ? Exchange::Csv : Exchange::Parquet;
  }
  for (const auto& relation : relations) {
    const auto same = [&](const ScriptInput& other) {
      return other.value == relation.value && other.format.value_or(Exchange::Csv) == format.value_or(Exchange::Csv);
    };
    if (std::ranges::none_of(options.reads, same)) options.reads.push_back({relation.value, relation.span, format});
  }
}

void read_vars(Scanner& words, NodeOptions& options) {
  for (auto& name : words.words("a variable")) {
    const auto same = [&](const Word& other) { return iequals(other.value, name.value); };
    if (std::ranges::none_of(options.variables, same)) options.variables.push_back(std::move(name));
  }
}

void read_keep(Scanner& words, NodeOptions& options) {
  const Duration age = duration_of(words.word("a duration"));
  const Arguments arguments(words.arguments(), words.whole(), words.usage());
  arguments.allow("keep", {"column"});
  options.keep = {{age, arguments.required("column").value}, words.whole()};
}

void read_freshness(Scanner& words, NodeOptions& options) {
  const Duration age = duration_of(words.word("a duration"));
  const Arguments arguments(words.arguments(), words.whole(), words.usage());
  arguments.allow("freshness", {"column"});
  options.freshness = {age, arguments.optional("column")};
}

void read_tags(Scanner& words, NodeOptions& options) {
  for (auto& tag : names_of(words.words("a tag"))) options.tags.push_back(std::move(tag));
}

}  // namespace

CastMode cast_mode(const Word& word) {
  return static_cast<CastMode>(choice(word, "a cast mode", {"strict", "assign", "explicit"}));
}

const std::vector<OptionKind>& option_kinds() {
  constexpr unsigned kModels = InSql | InScript;
  constexpr unsigned kNodes = kModels | InLoaded;
  constexpr unsigned kShared = kNodes | InDefaults;
  static const std::vector<OptionKind> kinds = {
      {"materialize", "materialize",
       "@materialize table|incremental|view|append|merge|scd2|manual|continuous [key=a,b] [cursor=c] ...", kShared,
       false, read_materialize, read_materialize_map},
      {"partitioned", "partitioned",
       "@partitioned hourly|daily|weekly|monthly column=c start=DATE [tz=ZONE] [lookback=3d]", kShared, false,
       read_partitioned, read_partitioned_map},
      {"on_schema_change", "on_schema_change", "@on_schema_change fail|add|sync", kShared, false,
       [](Scanner& w, NodeOptions& o) {
         o.on_schema_change = read_choice<OnSchemaChange>(w, {"fail", "add", "sync"});
       }},
      {"on_logic_change", "on_logic_change", "@on_logic_change forward|rebuild|fail", kShared, false,
       [](Scanner& w, NodeOptions& o) {
         o.on_logic_change = read_choice<OnLogicChange>(w, {"forward", "rebuild", "fail"});
       }},
      {"full_refresh", "full_refresh", "@full_refresh allowed|never", kShared, false,
       [](Scanner& w, NodeOptions& o) { o.refresh = read_choice<Refresh>(w, {"allowed", "never"}); }},
      {"schema", "columns", "@schema a BIGINT NOT NULL, b VARCHAR", kNodes, true,
       [](Scanner& w, NodeOptions& o) { add_columns(w.rest("a list of columns"), o.contract); },
       [](const ConfigValue& map, std::string_view, NodeOptions& o) { add_columns(map, o.contract); }},
      {"cast", "cast", "@cast strict|assign|explicit", kShared, false,
       [](Scanner& w, NodeOptions& o) { o.cast = cast_mode(w.word("a cast mode")); }},
      {"test", "tests",
       "@test [name=n] [severity=warn] unique a,b | not_null a | accepted_values a = x,y | relationships a -> s.t.c | "
       "expression SQL | row_count [min=n] [max=n] [drop=50%]",
       kShared, true, read_test, read_test_map},
      {"column", "", "@column out <- schema.table.a, schema.table.b", kModels, true, read_column},
      {"doc", "docs", "@doc column text", kNodes, true, read_doc, read_doc_map},
      {"reads", "", "@reads schema.a, schema.b [format=csv|parquet]", InScript, true, read_reads},
      {"vars", "", "@vars a, b", InScript, true, read_vars},
      {"pure", "", "@pure", InScript, false, [](Scanner& /*words*/, NodeOptions& o) { o.is_pure = true; }},
      {"timeout", "", "@timeout 30m", InScript, false,
       [](Scanner& w, NodeOptions& o) { o.timeout = duration_of(w.word("a duration")); }},
      {"sink", "sinks",
       "@sink CONNECTION ENTITY mode=replace|append|merge [key=a] [partition_by=a,b] [format=f] [cast=m]", kNodes, true,
       read_sink, read_sink_map},
      {"name", "", "@name schema.table", kModels, false, [](Scanner& w, NodeOptions& o) { o.name = w.relation(); }},
      {"renamed_from", "renamed_from", "@renamed_from schema.table", kNodes, false,
       [](Scanner& w, NodeOptions& o) { o.renamed_from = w.relation(); }},
      {"renamed_column", "renamed_column", "@renamed_column old -> new", kNodes, true, read_rename, read_rename_map},
      {"freshness", "freshness", "@freshness 6h [column=c]", kShared, false, read_freshness},
      {"keep", "keep", "@keep 400d column=c", kNodes, false, read_keep},
      {"tag", "tags", "@tag a,b", kShared, true, read_tags},
      {"engine", "engine", "@engine NAME", kModels | InDefaults, false,
       [](Scanner& w, NodeOptions& o) { o.engine = w.word("an engine"); }},
      {"severity", "", "@severity error|warn", InTest, false,
       [](Scanner& w, NodeOptions& o) { o.severity = severity_of(w.word("a severity")); }},
  };
  return kinds;
}

}  // namespace hw::project
