#include "report/verification.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "report/diagnostics.hpp"
#include "report/json_values.hpp"

namespace hw::report {

Json verification_json(const run::Verification& verification) {
  Json json = document();
  json["tables"] = array_of(verification.tables, [](const run::Verified& table) {
    return Json{{"name", table.name.str()},
                {"agrees", or_null(table.agrees)},
                {"missing", table.missing},
                {"extra", table.extra},
                {"reason", table.reason}};
  });
  json["diagnostics"] = diagnostics_json(verification.diagnostics);
  return json;
}

std::string verification_text(const run::Verification& verification, const std::string& target) {
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> differing;
  for (const auto& [name, agrees, missing, extra, reason] : verification.tables) {
    if (agrees == false) {
      differing.push_back(shell_word(name.str()));
      const std::string counts = fmt::format("{} missing, {} extra", count_of(missing, "row"), extra);
      rows.push_back({name.str(), "differs", reason.empty() ? counts : counts + "; " + reason});
    } else if (!reason.empty()) {
      rows.push_back({name.str(), agrees ? "agrees" : "not compared", reason});
    }
  }
  const auto agreeing = std::ranges::count(verification.tables, std::optional(true), &run::Verified::agrees);
  const std::string repair = printable(fmt::format(". `headwater restate {}{}` repairs them", join(differing, " "),
                                                   target.empty() ? "" : " --target " + target));
  return (rows.empty() ? "" : text_table({"table", "result", "why"}, rows) + "\n") +
         fmt::format("{} agreed, {} differed{}\n", count_of(agreeing, "table"), differing.size(),
                     differing.empty() ? "" : repair);
}

}  // namespace hw::report
