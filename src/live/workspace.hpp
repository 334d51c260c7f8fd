#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "base/interrupt.hpp"
#include "live/check.hpp"
#include "live/stamps.hpp"
#include "project/files.hpp"

namespace hw::live {

/// A project that is being edited, with unsaved buffers in front of its files. For one thread.
///
/// `update` follows an edit at once, and asks nothing outside the project. A *review* then does all that `check` does,
/// on a thread of its own, and its result takes over unless there has been another edit.
class Workspace {
 public:
  /// `on_reviewed` is called from the review's thread.
  Workspace(const std::filesystem::path& root, project::LoadOptions options, bool offline,
            std::function<void()> on_reviewed);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  /// These three only take note.
  void edit(const std::string& path, std::string text);
  void close(const std::string& path);
  void see_disk(Stamps stamps);

  /// Whether anything has changed since it was last called.
  bool update();
  [[nodiscard]] bool wants_review() const { return project_ && !failure_ && is_unreviewed_ && !review_.valid(); }
  void start_review();

  [[nodiscard]] const std::filesystem::path& root() const { return buffers_->root(); }
  /// Null until it could be read once. After that, the last version that could.
  [[nodiscard]] const project::Project* project() const { return project_ ? &*project_ : nullptr; }
  /// Why the files as they are now cannot be read at all.
  [[nodiscard]] const std::optional<Diagnostic>& failure() const { return failure_; }
  [[nodiscard]] const Checked& checked() const { return checked_; }
  [[nodiscard]] Diagnostics diagnostics() const { return failure_ ? Diagnostics{*failure_} : checked_.diagnostics(); }
  /// For `analysis::probe`.
  const duck::Database& warm();

  /// What these files would give, were they in place. Nothing means that a file is gone.
  using Changes = std::map<std::string, std::optional<std::string>>;
  [[nodiscard]] std::pair<project::Project, Checked> imagine(const Changes& changes) const;

 private:
  void follow(const std::set<std::string>& paths);
  bool follow_model(const std::string& path);
  bool take_review();
  [[nodiscard]] bool has_read(const std::string& path, const std::string& text) const;
  [[nodiscard]] analysis::AnalysisOptions analysis_options() const;

  std::shared_ptr<const project::DiskFiles> disk_;
  std::shared_ptr<project::BufferedFiles> buffers_;
  project::LoadOptions options_;
  bool offline_;
  std::function<void()> on_reviewed_;
  Stamps stamps_;
  std::set<std::string> open_;
  std::set<std::string> changed_;
  std::optional<project::Project> project_;
  std::optional<Diagnostic> failure_;
  Checked checked_;
  std::optional<duck::Database> warm_;
  std::string warm_timezone_;
  bool is_unreviewed_ = false;
  Cancellation review_cancellation_;
  std::future<std::optional<Checked>> review_;
  std::jthread reviewer_;
};

}  // namespace hw::live
