#include "lake/deliveries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "cli/workspace.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

/// Records what `--skip` and `--send` decide.
void decide_deliveries(lake::Lake& lake, const Invocation& invocation) {
  const auto owed = lake::read_deliveries(lake).owed;
  const auto chosen_by = [&](const std::string& option) {
    std::set<const lake::Delivery*> chosen;
    for (const auto& key : invocation.values(option)) {
      const auto found = std::ranges::find(owed, key, &lake::Delivery::key);
      if (found == owed.end()) {
        throw UsageError(fmt::format("no delivery `{}` is owed", key), "`headwater deliveries` lists the keys");
      }
      chosen.insert(&*found);
    }
    return chosen;
  };
  const auto skipped = chosen_by("--skip");
  const auto sent = chosen_by("--send");
  for (const auto* delivery : sent) {
    if (skipped.contains(delivery))
      throw UsageError(fmt::format("`{}` cannot be both skipped and sent", delivery->key));
  }
  if (!skipped.empty()) {
    confirm(invocation,
            fmt::format("give up sending the rows of {}", skipped.size() == 1 ? "this delivery" : "these deliveries"));
  }
  const std::string run_id = random_id();
  lake.begin();
  for (const auto* delivery : skipped) lake::record_skipped(lake, *delivery, run_id);
  for (const auto* delivery : sent) lake::record_confirmed(lake, *delivery, run_id);
  lake.commit(run_id, sent.empty() ? "Skip deliveries" : "Confirm deliveries");
}

Exit deliveries(const Invocation& invocation) {
  const auto project = open_settings(invocation);
  auto lake = lake::Lake::open(project);
  if (invocation.has("--skip") || invocation.has("--send")) {
    if (!lake) throw UsageError("nothing has been built, so no delivery is owed");
    lake.reset();
    lake = open_lake_to_write(project, invocation);
    decide_deliveries(*lake, invocation);
  }
  auto json = report::document();
  json["owed"] = report::Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const auto& owed : lake ? lake::read_deliveries(*lake).owed : std::vector<lake::Delivery>()) {
    const std::string mode(to_string(owed.mode));
    json["owed"].push_back({{"delivery_key", owed.key},
                            {"table", owed.table.str()},
                            {"connection", owed.connection},
                            {"entity", owed.entity},
                            {"mode", mode},
                            {"snapshot", owed.snapshot},
                            {"run_id", owed.run_id},
                            {"owed_at", format_instant(owed.owed_at)}});
    rows.push_back({owed.key, owed.table.str(), owed.connection + " " + owed.entity, mode,
                    std::to_string(owed.snapshot), format_instant(owed.owed_at)});
  }
  if (invocation.has("--json")) {
    report::print_json(json);
  } else {
    report::print(rows.empty() ? "No delivery is owed.\n"
                               : text_table({"key", "table", "sink", "mode", "snapshot", "since"}, rows));
  }
  return Exit::Success;
}

}  // namespace

Command deliveries_command() {
  return {
      "deliveries",
      "List what is owed to sinks",
      {repeated("--skip", "KEY", "Give up this delivery: its rows are never sent"),
       repeated("--send", "KEY", "Let the next run send this delivery, although the sink may have some of its rows"),
       yes_option(), wait_option(), json_option()},
      deliveries};
}

}  // namespace hw::cli
