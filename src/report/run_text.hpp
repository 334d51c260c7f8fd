#pragma once

#include <string>

#include "report/output.hpp"
#include "run/decide/plan.hpp"
#include "run/events.hpp"

namespace hw::report {

/// Shows a run on stderr: a line for each node that is not skipped, and on a terminal a bar for the work in hand.
class Progress {
 public:
  void operator()(const run::Event& event);

 private:
  void line(const std::string& text);
  void draw_bar(const std::string& activity);

  Painter paint_ = Painter::for_stderr();
  std::size_t total_ = 0;
  std::size_t reached_ = 0;
  bool has_bar_ = false;
};

/// "2 built, 1 failed in 0.4 s".
std::string run_counts(const run::RunReport& report);
std::string run_summary(const run::RunReport& report, const std::string& target);

/// For `run --dry-run`: what would be built, why, and its SQL.
std::string dry_run_text(const run::Plan& plan);
std::string status_text(const run::Plan& plan);
std::string slots_text(const std::vector<run::SlotState>& slots);

}  // namespace hw::report
