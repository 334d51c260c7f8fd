#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engines/flink/cluster.hpp"
#include "run/request.hpp"

/// The clusters are the record of what runs. A job's id is its sink's topic and a serial number, and its name says
/// whose it is and what it computes.
namespace hw::run::deploy {

/// A job's name: "headwater/PROJECT/TARGET/MODEL STATE.DEFINITION".
struct Label {
  std::string owner;  ///< up to the model
  std::string model;
  std::string state_hash;
  std::string definition_hash;

  [[nodiscard]] std::string text() const;
  static std::optional<Label> parse(const std::string& name);
  bool operator==(const Label&) const = default;
};

std::string owner_of(const project::Project& project);

/// What the ids of a topic's jobs start with.
std::string sink_key(const std::string& topic);
std::string job_id(const std::string& sink, std::uint32_t serial);

struct Job {
  std::string engine;
  engines::flink::ListedJob listed;
  Label label;
  std::string sink;  ///< a `sink_key`
  std::uint32_t serial = 0;

  /// Nothing for a job that is not Headwater's.
  static std::optional<Job> recognise(const std::string& engine, const engines::flink::ListedJob& listed);
};

/// A project's Flink clusters, and Headwater's jobs on them.
class Fleet {
 public:
  explicit Fleet(const project::Project& project) : project_(project) {}

  static std::vector<std::string> engines_of(const project::Project& project);
  /// Throws a Failure where its settings cannot be read.
  engines::flink::Cluster& cluster(const std::string& engine);

  /// Asks one cluster again, or all. Throws a Failure.
  void refresh(const std::string& engine);
  void refresh();

  /// The latest first.
  [[nodiscard]] std::vector<Job> jobs_of(const std::string& sink) const;
  [[nodiscard]] std::vector<Job> live_jobs_of(const std::string& sink) const;
  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }

 private:
  const project::Project& project_;
  std::map<std::string, engines::flink::Cluster> clusters_;
  std::vector<Job> jobs_;
};

}  // namespace hw::run::deploy
