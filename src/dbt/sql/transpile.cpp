#include "dbt/sql/transpile.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/install.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace hw::dbt {
namespace {

using nlohmann::json;

/// A manifest's folder is dbt's, and may be read-only. Empty where the user has no cache.
fs::path cache_file(const std::string& text, const std::string& dialect) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value == nullptr ? "" : value);
  };
  fs::path folder = variable("XDG_CACHE_HOME");
  if (folder.empty() && variable("HOME").empty()) return {};
  if (folder.empty()) folder = variable("HOME") / ".cache";
  return folder / "headwater/sqlglot" / Hasher().add(program_version()).add(dialect).add(text).finish().hex();
}

std::optional<Translation> read_answer(const std::string& line) {
  const json answer = json::parse(line, nullptr, false);
  if (answer.contains("sql") && answer["sql"].is_string()) return Translated{answer["sql"]};
  if (answer.contains("error") && answer["error"].is_string()) return Refused{answer["error"]};
  return std::nullopt;
}

std::optional<Translation> recall(const fs::path& file) {
  try {
    return read_answer(read_file(file));
  } catch (const Failure&) {
    return std::nullopt;
  }
}

void remember(const fs::path& file, const std::string& line) {
  try {
    if (!file.empty()) write_file(file, line);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next command translates it again
  }
}

ProcessResult run_sqlglot(const json& request) {
  try {
    // `-m` imports from the working directory, which must not be a dbt project with modules of its own.
    const fs::path modules = resource_directory() / "python";
    const fs::path python = python_interpreter();
    return run_process(
        {.arguments = {python.has_parent_path() ? fs::absolute(python) : python, "-m", "headwater.transpile"},
         .directory = modules,
         .environment = {{"PYTHONPATH", modules}}},
        request.dump(-1, ' ', true, json::error_handler_t::replace));
  } catch (const Failure& failure) {
    return {.status = 1, .err = failure.what()};
  }
}

}  // namespace

std::vector<Translation> transpile(const std::vector<std::string>& texts, const std::string& dialect) {
  std::vector<Translation> translations(texts.size());
  std::vector<std::size_t> asked;
  json request{{"dialect", dialect}, {"queries", json::array()}};
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (auto known = recall(cache_file(texts[i], dialect))) {
      translations[i] = std::move(*known);
    } else {
      asked.push_back(i);
      request["queries"].push_back(texts[i]);
    }
  }
  if (asked.empty()) return translations;

  const ProcessResult result = run_sqlglot(request);
  const std::vector<std::string> lines = split(result.out, '\n');
  const std::vector<std::string> errors = split(trim(result.err), '\n');
  for (std::size_t n = 0; n < asked.size(); ++n) {
    const auto answer = n < lines.size() ? read_answer(lines[n]) : std::nullopt;
    if (answer) remember(cache_file(texts[asked[n]], dialect), lines[n]);
    translations[asked[n]] = answer.value_or(NoTranslator{errors.empty() ? "" : errors.back()});
  }
  return translations;
}

}  // namespace hw::dbt
