#pragma once

#include <mutex>
#include <set>

#include "report/run_text.hpp"
#include "watch/alerts.hpp"
#include "watch/loaded.hpp"
#include "watch/memory.hpp"

namespace hw::watch {

/// All that `watch` says: its log, as text on stderr or as JSON on stdout, and its alerts.
class Announcer {
 public:
  Announcer(const std::filesystem::path& root, Memory& memory, bool streams_json);

  /// Alerts go to this project's recipients from now on.
  void use(std::shared_ptr<const Loaded> loaded);

  void say(const std::string& event, const std::string& text);
  /// A warning or a note is shown once for each version of the project.
  void show(const Diagnostic& diagnostic);
  void show(const run::Event& event, const std::string& run_id);

  /// Each alerts only where that is news.
  void raise(const Trouble& trouble, const std::string& message, const std::string& run_id = "");
  void clear(const Trouble& trouble, const std::string& run_id = "");

 private:
  void alert(const std::string& event, const Trouble& trouble, const std::string& message, const std::string& run_id);

  Memory& memory_;
  bool streams_json_;
  std::shared_ptr<const Loaded> loaded_;
  std::mutex mutex_;  ///< of the output
  report::Progress progress_;
  std::set<std::string> shown_;
  Notifier notifier_;
};

}  // namespace hw::watch
