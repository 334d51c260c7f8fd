#include "lsp/previews.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "live/sample.hpp"
#include "lsp/positions.hpp"

namespace hw::lsp {
namespace {

std::string rows_text(const Json& sample) {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows(1);
  for (const Json& column : sample.at("columns")) {
    header.push_back(column.at("name").get<std::string>());
    rows[0].push_back(column.at("type").get<std::string>());
  }
  for (const Json& row : sample.at("rows")) {
    auto& cells = rows.emplace_back();
    for (const Json& value : row)
      cells.push_back(value.is_string() ? value.get<std::string>() : value.is_null() ? "NULL" : value.dump());
  }
  const bool is_cut = sample.at("truncated").get<bool>();
  return text_table(header, rows) + (is_cut ? "(the first " : "(") + count_of(std::ssize(rows) - 1, "row") + ")\n";
}

}  // namespace

Previews::~Previews() {
  for (const auto& preview : running_) preview.first.cancel();
}

void Previews::start(const live::Message& request, const project::Project& project, analysis::Script script,
                     bool as_document) {
  running_.remove_if([](const auto& preview) {
    return preview.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (as_document && !folder_) folder_.emplace();
  const fs::path file =
      as_document && folder_ ? folder_->path() / fmt::format("preview-{}.txt", ++started_) : fs::path();
  auto work = [this, request, file, script = std::move(script),
               settings = project::Project{.root = project.root, .settings = project.settings}] {
    peer_.answer(request, [&] {
      Json sample = Json::parse(report::to_text(live::sample_rows(settings, script, {}), false));
      if (file.empty()) {
        peer_.notify("window/showMessage", {{"type", 3}, {"message", rows_text(sample)}});
      } else {
        write_file(file, rows_text(sample));
        peer_.ask("window/showDocument", {{"uri", uri_of_file(file)}, {"takeFocus", true}});
      }
      return sample;
    });
  };
  running_.emplace_back(request.cancellation, std::async(std::launch::async, std::move(work)));
}

}  // namespace hw::lsp
