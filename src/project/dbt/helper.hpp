#pragma once

#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/child.hpp"
#include "project/files.hpp"

namespace hw::project::dbt {

using Json = nlohmann::json;

/// Gives a problem that the helper reports its place in a file, and its code.
Diagnostic to_diagnostic(const Json& problem, const FileProvider& files);

/// `python -m headwater.dbt`, which reads a dbt project and renders its Jinja. It starts when it is first called.
/// Safe to use from several threads.
class Helper {
 public:
  /// What the helper asks in the middle of a call. A Failure becomes its answer, and any other exception ends the call.
  using Answer = std::function<Json(const Json& question)>;

  /// `opening` tells the helper which project it has, and how to read it.
  Helper(std::shared_ptr<const FileProvider> files, Json opening)
      : files_(std::move(files)), opening_(std::move(opening)) {}

  /// Throws a Failure for what the helper refuses.
  Json call(const Json& request, const Answer& answer = {});

  [[nodiscard]] const Json& opening() const { return opening_; }
  [[nodiscard]] const FileProvider& files() const { return *files_; }

 private:
  void start();
  Json receive();

  std::shared_ptr<const FileProvider> files_;
  Json opening_;
  std::mutex mutex_;
  std::optional<Child> child_;
};

}  // namespace hw::project::dbt
