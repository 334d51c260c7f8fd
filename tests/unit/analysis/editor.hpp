#pragma once

#include <map>
#include <memory>
#include <string>

#include "analysis/analyser.hpp"
#include "base/files.hpp"
#include "project/files.hpp"

namespace hw::analysis {

/// By path. An empty text removes the file.
using Texts = std::map<std::string, std::string>;

/// A project that is only in buffers, with an analyser that follows it.
class Editor {
 public:
  explicit Editor(const Texts& texts) {
    buffers_->put("headwater.yml", "name: test");
    edit(texts);
  }

  void edit(const Texts& texts, const AnalysisOptions& options = {}) {
    for (const auto& [path, text] : texts) text.empty() ? buffers_->discard(path) : buffers_->put(path, text);
    project = project::load_project(buffers_);
    analysis = analyser_.analyse(project, options);
  }

  [[nodiscard]] const NodeAnalysis& operator[](const std::string& table) const {
    return analysis.nodes.at(project.find({"main", table}).value());
  }

  project::Project project;
  Analysis analysis;

 private:
  TemporaryDirectory folder_;
  std::shared_ptr<project::BufferedFiles> buffers_ =
      std::make_shared<project::BufferedFiles>(std::make_shared<project::DiskFiles>(folder_.path()));
  Analyser analyser_{Analyser::Mode::InMemory};
};

}  // namespace hw::analysis
