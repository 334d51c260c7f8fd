#include "live/workspace.hpp"

#include <algorithm>
#include <utility>

#include "project/discovery.hpp"

namespace hw::live {
namespace {

using analysis::Analyser;

/// Other files, with some of them replaced or gone.
class ImaginedFiles : public project::BufferedFiles {
 public:
  ImaginedFiles(std::shared_ptr<const FileProvider> files, const Workspace::Changes& changes)
      : BufferedFiles(std::move(files)) {
    for (const auto& [path, text] : changes) text ? put(path, *text) : void(gone_.insert(path));
  }

  [[nodiscard]] std::vector<std::string> find(const std::string& folder, const std::vector<std::string>& extensions,
                                              Diagnostics& diagnostics) const override {
    auto paths = BufferedFiles::find(folder, extensions, diagnostics);
    std::erase_if(paths, [&](const std::string& path) { return gone_.contains(path); });
    return paths;
  }
  [[nodiscard]] bool has(const std::string& path) const override {
    return !gone_.contains(path) && BufferedFiles::has(path);
  }

 private:
  std::set<std::string> gone_;
};

}  // namespace

Workspace::Workspace(const std::filesystem::path& root, project::LoadOptions options, bool offline,
                     std::function<void()> on_reviewed)
    : disk_(std::make_shared<const project::DiskFiles>(root)),
      buffers_(std::make_shared<project::BufferedFiles>(disk_)),
      options_(std::move(options)),
      offline_(offline),
      on_reviewed_(std::move(on_reviewed)),
      stamps_(stamp_files(root)),
      changed_{"headwater.yml"} {}

Workspace::~Workspace() { review_cancellation_.cancel(); }

bool Workspace::has_read(const std::string& path, const std::string& text) const {
  const auto is_it = [&](const SourcePtr& file) { return file && file->path == path && file->text == text; };
  return project_ &&
         (std::ranges::any_of(project_->nodes, [&](const auto& node) { return is_it(node.span.file); }) ||
          std::ranges::any_of(project_->sql_tests, is_it, &project::SqlTest::file) ||
          std::ranges::any_of(project_->macro_files, is_it) || std::ranges::any_of(project_->unit_test_files, is_it));
}

void Workspace::edit(const std::string& path, std::string text) {
  // DuckDB reads a seed from the disk.
  if (!is_project_file(root(), path) || project::has_extension(path, ".csv")) return;
  if (!open_.insert(path).second || !has_read(path, text)) changed_.insert(path);
  buffers_->put(path, std::move(text));
}

void Workspace::close(const std::string& path) {
  if (open_.erase(path) == 0) return;
  buffers_->discard(path);
  changed_.insert(path);
}

void Workspace::see_disk(Stamps stamps) {
  std::vector<std::pair<std::string, Hash>> differences;
  std::ranges::set_symmetric_difference(stamps_, stamps, std::back_inserter(differences));
  stamps_ = std::move(stamps);
  for (const auto& [path, stamp] : differences) {
    if (path == kRunResults) {
      is_unreviewed_ = true;
    } else if (!open_.contains(path)) {
      changed_.insert(path);
    }
  }
}

analysis::AnalysisOptions Workspace::analysis_options() const {
  return {.lake = checked_.stored.get(),
          .outside = offline_ ? analysis::Outside::Offline : analysis::Outside::Recorded};
}

const duck::Database& Workspace::warm() {
  const std::string timezone = project_ ? project_->settings.timezone : "UTC";
  if (!warm_ || warm_timezone_ != timezone) warm_.emplace(duck::DatabaseOptions{.timezone = timezone, .threads = 1});
  warm_timezone_ = timezone;
  return *warm_;
}

/// False where the file is no model's, and has not been read.
bool Workspace::follow_model(const std::string& path) {
  if (!project_) return false;
  project::Project& project = *project_;
  const auto is_edited = [&](const project::Node& node) {
    return std::holds_alternative<project::SqlModel>(node.body) && node.span.file->path == path;
  };
  const std::size_t count = project.nodes.size();
  const auto id = static_cast<std::size_t>(std::ranges::find_if(project.nodes, is_edited) - project.nodes.begin());
  if (id == count || !buffers_->has(path)) return false;
  const auto identity = [&] { return std::pair(project.nodes[id].name.str(), project.nodes[id].write.traits().name); };
  const auto before = identity();
  project::reload_file(project, path);
  // Reading may have gone beyond that file, and found others changed.
  const bool is_same = project.nodes.size() == count && is_edited(project.nodes[id]) && identity() == before;
  Analyser analyser(checked_.analysis, Analyser::Mode::InMemory);
  if (!is_same || !analyser.follow_edit(project, analysis_options(), id, checked_.analysis, warm()))
    checked_.analysis = analyser.revise(project, analysis_options());
  return true;
}

void Workspace::follow(const std::set<std::string>& paths) {
  if (!failure_ && paths.size() == 1 && follow_model(*paths.begin())) return;
  project::Project loaded = project::load_project(buffers_, options_);
  if (project_ && checked_.analysis.memory) {
    checked_.analysis = Analyser(checked_.analysis, Analyser::Mode::InMemory).revise(loaded, analysis_options());
  } else {
    Analyser analyser;
    checked_ = check(loaded, analyser, offline_);
    is_unreviewed_ = false;
  }
  project_ = std::move(loaded);
  warm();
}

bool Workspace::update() {
  if (changed_.empty()) return take_review();
  if (review_.valid()) review_cancellation_.cancel();
  is_unreviewed_ = true;
  take_review();
  const auto paths = std::exchange(changed_, {});
  std::erase_if(checked_.further,
                [&](const Diagnostic& old) { return old.span.file && paths.contains(old.span.file->path); });
  try {
    follow(paths);
    failure_.reset();
  } catch (const std::exception& problem) {
    throw_if_interrupted();
    failure_ = to_diagnostic(problem);
    if (project_ && checked_.analysis.nodes.size() != project_->nodes.size()) project_.reset();
  }
  return true;
}

void Workspace::start_review() {
  if (!project_) return;
  is_unreviewed_ = false;
  review_cancellation_ = {};
  std::promise<std::optional<Checked>> result;
  review_ = result.get_future();
  reviewer_ = std::jthread([this, result = std::move(result), project = *project_, cancellation = review_cancellation_,
                            analyser = Analyser(checked_.analysis, Analyser::Mode::InMemory)]() mutable {
    const CancellationScope scope(cancellation);
    std::optional<Checked> checked;
    try {
      checked = check(project, analyser, offline_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what `update` found stands
    }
    // Here, and not on the thread that answers the editor.
    if (interrupted()) checked.reset();
    project = {};
    result.set_value(std::move(checked));
    on_reviewed_();
  });
}

bool Workspace::take_review() {
  if (!review_.valid() || review_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  auto checked = review_.get();
  if (!checked || is_unreviewed_) return false;
  checked_ = std::move(*checked);
  return true;
}

std::pair<project::Project, Checked> Workspace::imagine(const Changes& changes) const {
  project::Project project = project::load_project(std::make_shared<const ImaginedFiles>(buffers_, changes), options_);
  Checked checked{Analyser(checked_.analysis, Analyser::Mode::InMemory).revise(project, analysis_options())};
  checked.further = further_diagnostics(project, checked.analysis);
  return {std::move(project), std::move(checked)};
}

}  // namespace hw::live
