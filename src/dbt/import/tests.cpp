#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "dbt/import/importer.hpp"

namespace hw::dbt {
namespace {

std::string setting(const Node& test, const char* key, const char* otherwise) {
  const std::string text = test.config.text(key);
  return text.empty() ? otherwise : text;
}

bool only_warns(const Node& test) { return iequals(test.config.text("severity"), "warn"); }

/// Whether it fails on any row, as Headwater's tests do.
bool counts_rows(const Node& test) {
  const auto is_any = [&](const char* key) {
    return contains_name({"!=0", ">0", ">=1"}, replace_all(setting(test, key, "!=0"), " ", ""));
  };
  return iequals(setting(test, "fail_calc", "count(*)"), "count(*)") && is_any("warn_if") && is_any("error_if");
}

/// The node whose column a generic test names. A source's tests are attached to nothing.
std::optional<std::size_t> tested_node(const Node& test) {
  return test.depends_on.size() == 1 ? std::optional(test.depends_on.front()) : test.attached_to;
}

}  // namespace

/// Nothing where only the test's SQL says what it does.
std::optional<std::string> Importer::test_annotation(const Node& test) const {
  const auto& arguments = test.test_arguments;
  const auto column = column_named(arguments.text("column_name"));
  const bool overridden =
      std::ranges::any_of(test.macros, [&](const std::string& id) { return manifest_.macros.contains(id); });
  if (!column || !tested_node(test) || overridden || !counts_rows(test) || !test.config.text("where").empty())
    return std::nullopt;
  std::string start =
      fmt::format("{}{} {}", only_warns(test) ? "severity=warn " : "", test.test, annotation_name(*column));
  if (test.test == "unique" || test.test == "not_null") return start;
  if (test.test == "accepted_values" && arguments.text("quote") != "false") {
    std::vector<std::string> values;
    for (const std::string& value : arguments.list("values")) {
      // dbt pastes each between quotes, so one with a quote is SQL. Jinja may also be left in it.
      if (value.find_first_of("'\n\r{") != std::string::npos) return std::nullopt;
      // An annotation refuses what its column would round, such as 1.5 for an integer, and dbt lets DuckDB do so.
      if (value.find('.') != std::string::npos && value.find_first_not_of("+-.0123456789") == std::string::npos)
        return std::nullopt;
      values.push_back(quote(value, '\''));
    }
    if (!values.empty()) return start + " = " + join(values, ",");
  }
  const auto field = column_named(arguments.text("field"));
  if (test.test == "relationships" && field && test.depends_on.size() == 2) {
    const std::size_t parent = test.depends_on[test.depends_on[0] == tested_node(test) ? 1 : 0];
    return fmt::format("{} -> {}.{}", start, annotation_name(table(parent).name), annotation_name(*field));
  }
  return std::nullopt;
}

void Importer::draft_test(std::size_t test) {
  const Node& node = manifest_.nodes[test];
  Draft& draft = drafts_[test];
  if (const auto annotation = test_annotation(node)) {
    Draft& owner = drafts_[drafts_[*tested_node(node)].same_as.value_or(*tested_node(node))];
    // It waits in its model's file if that is not converted either.
    if ((draft.blockers.empty() || !owner.blockers.empty()) && !contains_name(owner.tests, *annotation))
      owner.tests.push_back(*annotation);
  } else if (const ModelSql& parsed = resolver_.models[test]; !parsed.query) {
    draft.blockers.push_back(parsed.why_unread);
  } else {
    draft_query(test);
    if (resolver_.read(test).references.empty()) draft.blockers.emplace_back("it reads no model, seed or source");
    write_test(test);
  }
}

void Importer::write_test(std::size_t test) {
  const Node& node = manifest_.nodes[test];
  const Draft& draft = drafts_[test];
  const auto write = [&](const std::string& name, bool warns, const std::string& query) {
    project_.files[add_file("tests", {"", name}, draft, ".sql")] =
        comment_lines(node.description) + (warns ? "-- @severity warn\n" : "") + query;
  };
  const std::string query = query_of(test);
  if (counts_rows(node)) return write(node.name, only_warns(node), query);
  const auto beyond = [&](const char* threshold) {
    const std::string limit = node.config.text("limit");
    return fmt::format("select failures from (select {} as failures from (\n{}{})) where failures {}\n",
                       setting(node, "fail_calc", "count(*)"), query, limit.empty() ? "" : "limit " + limit + "\n",
                       setting(node, threshold, "!= 0"));
  };
  if (!only_warns(node)) write(node.name, false, beyond("error_if"));
  if (only_warns(node) || node.config.text("warn_if") != node.config.text("error_if")) {
    write(node.name + (only_warns(node) ? "" : "_warning"), true, beyond("warn_if"));
  }
}

}  // namespace hw::dbt
