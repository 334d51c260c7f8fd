#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/diagnostic.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

std::string wrapped(std::string_view paragraphs) {
  constexpr std::size_t kWidth = 100;
  std::string text;
  for (auto line : split(paragraphs, '\n')) {
    for (std::size_t cut = 0; line.size() > kWidth && (cut = line.rfind(' ', kWidth)) != std::string::npos;) {
      text += line.substr(0, cut) + "\n";
      line.erase(0, cut + 1);
    }
    text += line + "\n";
  }
  return text;
}

Exit explain(const Invocation& invocation) {
  auto codes = all_codes();
  const auto wanted = invocation.value("CODE");
  if (wanted) std::erase_if(codes, [&](const Code* code) { return !iequals(code->id, *wanted); });
  if (codes.empty()) throw UsageError("there is no code `" + *wanted + "`", "`headwater explain` lists them all");
  auto json = report::document();
  std::string text;
  for (const Code* code : codes) {
    json["codes"].push_back({{"code", code->id}, {"title", code->title}, {"explanation", code->explanation}});
    text += fmt::format("{}: {}\n", code->id, code->title) + (wanted ? "\n" + wrapped(code->explanation) : "");
  }
  invocation.has("--json") ? report::print_json(json) : report::print(text);
  return Exit::Success;
}

}  // namespace

Command explain_command() {
  return {"explain",
          "Explain a diagnostic",
          {optional_argument("CODE", "Such as HW0101; without it, list them all"), json_option()},
          explain};
}

}  // namespace hw::cli
