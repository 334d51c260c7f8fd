#include "run/deploy/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace hw::run::deploy {
namespace {

constexpr std::size_t kDigitsOfSink = 24;
constexpr std::size_t kDigitsOfId = 32;

}  // namespace

std::string Label::text() const { return fmt::format("{}{} {}.{}", owner, model, state_hash, definition_hash); }

std::optional<Label> Label::parse(const std::string& name) {
  const auto parts = split(name, '/');
  const std::size_t space = name.rfind(' ');
  const std::size_t point = name.rfind('.');
  if (parts.size() < 4 || parts[0] != "headwater" || space == std::string::npos || point == std::string::npos)
    return {};
  const std::size_t model = parts[0].size() + parts[1].size() + parts[2].size() + 3;
  if (space < model || point < space) return std::nullopt;
  return Label{name.substr(0, model), name.substr(model, space - model), name.substr(space + 1, point - space - 1),
               name.substr(point + 1)};
}

std::string owner_of(const project::Project& project) {
  const auto part = [](const std::string& name) { return replace_all(replace_all(name, "%", "%25"), "/", "%2F"); };
  const std::string& target = project.settings.target.name;
  return fmt::format("headwater/{}/{}/", part(project.settings.name), target.empty() ? "-" : part(target));
}

// Not the brokers too, which two projects may spell differently.
std::string sink_key(const std::string& topic) { return hash_of(topic).hex().substr(0, kDigitsOfSink); }

std::string job_id(const std::string& sink, std::uint32_t serial) { return fmt::format("{}{:08x}", sink, serial); }

std::optional<Job> Job::recognise(const std::string& engine, const engines::flink::ListedJob& listed) {
  const auto label = Label::parse(listed.name);
  const std::string& id = listed.id;
  if (!label || id.size() != kDigitsOfId || id.find_first_not_of("0123456789abcdef") != std::string::npos) return {};
  return Job{engine, listed, *label, id.substr(0, kDigitsOfSink),
             static_cast<std::uint32_t>(std::stoul(id.substr(kDigitsOfSink), nullptr, 16))};
}

std::vector<std::string> Fleet::engines_of(const project::Project& project) {
  std::vector<std::string> names;
  for (const auto& [name, entry] : project.settings.engines) {
    if (engines::flink::is_flink(entry)) names.push_back(name);
  }
  return names;
}

engines::flink::Cluster& Fleet::cluster(const std::string& engine) {
  if (const auto known = clusters_.find(engine); known != clusters_.end()) return known->second;
  return clusters_.emplace(engine, engines::flink::read_settings(project_, engine)).first->second;
}

void Fleet::refresh(const std::string& engine) {
  const auto listing = cluster(engine).jobs();
  std::erase_if(jobs_, [&](const Job& job) { return job.engine == engine; });
  for (const auto& listed : listing) {
    const auto job = Job::recognise(engine, listed);
    if (!job) continue;
    // Two engines may be one cluster with two sets of settings.
    std::erase_if(jobs_, [&](const Job& other) {
      return other.listed.id == listed.id && other.listed.started == listed.started;
    });
    jobs_.push_back(*job);
  }
  std::ranges::sort(jobs_, std::greater(), &Job::serial);
}

void Fleet::refresh() {
  for (const auto& engine : engines_of(project_)) refresh(engine);
}

std::vector<Job> Fleet::jobs_of(const std::string& sink) const {
  std::vector<Job> found;
  std::ranges::copy_if(jobs_, std::back_inserter(found), [&](const Job& job) { return job.sink == sink; });
  return found;
}

std::vector<Job> Fleet::live_jobs_of(const std::string& sink) const {
  std::vector<Job> found = jobs_of(sink);
  std::erase_if(found, [](const Job& job) { return !job.listed.is_live(); });
  return found;
}

}  // namespace hw::run::deploy
