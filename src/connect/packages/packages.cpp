#include "connect/packages/packages.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files.hpp"
#include "base/install.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/process/process_connector.hpp"

namespace hw::connect {
namespace {

const Code kInstallFailed{"HW0610", "the packages could not be installed",
                          "uv could not resolve, build or install what `packages:` names. The notes are its own "
                          "words. It takes its index from UV_DEFAULT_INDEX or a uv.toml."};
const Code kHashMismatch{"HW0611", "a package does not match its hash",
                         "headwater.lock holds the SHA-256 of each wheel, and the file that was found has another. "
                         "Either the file or the lock was changed. Nothing was installed."};
const Code kConflict{"HW0612", "two packages conflict",
                     "Two packages ship the same file, so that one would overwrite the other, or two connectors have "
                     "the same name. Nothing was installed."};
const Code kNoBuild{"HW0613", "a package has no build for this machine",
                    "Headwater installs only wheels, so that what is locked is what runs. None of this package's "
                    "wheels fits this operating system, processor and Python."};
const Code kStaleLock{"HW0614", "headwater.lock is stale",
                      "`packages:`, or the files of a local package, changed after the lock was written. `headwater "
                      "install --update` brings the lock in line, and keeps the other versions."};
const Code kUnreadableLock{"HW0615", "headwater.lock cannot be read",
                           "A damaged lock is written anew by `headwater install --upgrade`. One that a newer "
                           "Headwater wrote is never overwritten: upgrade Headwater, or delete the file."};
const Code kNotInstalled{"HW0616", "the packages are not installed",
                         "The environment in .headwater/env is absent, or was built for other packages or another "
                         "lock. Only `headwater install` downloads anything, so run that."};

constexpr int kLockFormat = 1;  ///< python/headwater/packages/lock.py reads and writes it
constexpr int kReceiptFormat = 1;
constexpr const char* kReceipt = "headwater.json";

fs::path lock_path(const project::Project& project) { return project.root / "headwater.lock"; }
fs::path environment_path(const project::Project& project) { return project.work_directory() / "env"; }

std::set<std::string> requirements(const project::Project& project) {
  std::set<std::string> texts;
  for (const auto& package : project.settings.packages) texts.insert(package.value);
  return texts;
}

std::string lock_hash(const project::Project& project) {
  return fs::exists(lock_path(project)) ? hash_file(lock_path(project)).hex() : "";
}

void refuse_newer_lock(const project::Project& project) {
  if (!fs::exists(lock_path(project))) return;
  const Message lock = Message::parse(read_file(lock_path(project)), nullptr, false);
  const auto format = lock.find("format");
  if (format == lock.end() || !format->is_number() || *format <= kLockFormat) return;
  throw Failure(
      kUnreadableLock,
      fmt::format("headwater.lock has format {}, and this Headwater knows only up to {}", format->dump(), kLockFormat),
      {}, "upgrade Headwater; the file was left untouched");
}

/// The entry of `packages:` that a message names first, if it names one.
Span place_of(const project::Project& project, const std::string& message) {
  const auto& packages = project.settings.packages;
  const auto quoted = split(message, '`');
  for (const auto& package : packages) {
    if (quoted.size() > 1 && lower(package.value).find(lower(quoted[1])) != std::string::npos) return package.span;
  }
  return {};
}

/// What `install` recorded, so that no later command need start Python to learn it.
std::optional<Message> current_receipt(const project::Project& project) {
  const auto folder = environment_path(project);
  const auto& packages = project.settings.packages;
  const auto refuse = [&](const char* message, const char* help) {
    if (packages.empty() && !fs::exists(lock_path(project))) return std::nullopt;
    refuse_newer_lock(project);
    throw Failure(kNotInstalled, message, packages.empty() ? Span{} : packages.front().span, help);
  };
  if (!fs::exists(folder / kReceipt) || !fs::exists(folder / "bin/python")) {
    return refuse("the project's packages are not installed", "run `headwater install`");
  }
  Message receipt = Message::parse(read_file(folder / kReceipt), nullptr, false);
  if (!receipt.is_object() || receipt["format"] != kReceiptFormat || receipt["lock"] != lock_hash(project)) {
    return refuse("the installed packages are not those of headwater.lock", "run `headwater install`");
  }
  if (receipt["requirements"] != Message(requirements(project))) {
    return refuse("headwater.lock is stale: `packages:` has changed", "run `headwater install --update`");
  }
  return receipt;
}

ProcessSpec connector_process(const project::Project& project, const fs::path& environment, const Message& connector) {
  ProcessSpec process = python_module(environment / "bin/python", "headwater.run_connector", project.root);
  if (connector.contains("program")) {
    process.arguments = {(environment / "bin" / connector["program"].get<std::string>()).string()};
  } else {
    process.arguments.push_back(connector.at("entry_point"));
  }
  return process;
}

Message build_environment(const project::Project& project, Locking locking, const fs::path& scratch) {
  const auto explain = [&](const Message& error) {
    static const std::map<std::string, const Code*> kCodes{{"hash", &kHashMismatch},
                                                           {"conflict", &kConflict},
                                                           {"platform", &kNoBuild},
                                                           {"stale", &kStaleLock},
                                                           {"lock", &kUnreadableLock}};
    const auto code = kCodes.find(error.value("kind", ""));
    Diagnostic diagnostic = describe_error(code == kCodes.end() ? kInstallFailed : *code->second, error);
    diagnostic.span = place_of(project, diagnostic.message);
    return diagnostic;
  };
  std::vector<std::string> built_in{files_connector().info.name};
  for (const auto& type : database_connectors()) built_in.push_back(type.info.name);
  const auto is_python = [](const auto& node) { return std::holds_alternative<project::ScriptModel>(node.body); };
  const char* const lockings[] = {"obey", "update", "upgrade"};

  Session installer({.name = "the installer",
                     .process = python_module(python_interpreter(), "headwater.packages", project.root),
                     .explain = explain});
  return installer.call("install", {{"uv", find_uv()},
                                    {"root", project.root.string()},
                                    {"scratch", scratch.string()},
                                    {"environment", (scratch / "env").string()},
                                    {"requirements", requirements(project)},
                                    {"python_models", std::ranges::any_of(project.nodes, is_python)},
                                    {"built_in", built_in},
                                    {"locking", lockings[static_cast<int>(locking)]}});
}

/// Waits for any other `install` of this project, and clears away what a killed one left.
Descriptor take_turn(const fs::path& folder) {
  fs::create_directories(folder);
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  while (flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    pause_for(std::chrono::milliseconds(100));
  }
  for (const auto& left : fs::directory_iterator(folder)) fs::remove_all(left);
  return lock;
}

Installation summary(const Message& built) {
  Installation installation{.wrote_lock = built.at("lock").is_string()};
  for (const auto& package : built.at("packages")) {
    InstalledPackage installed{.name = package.at("name"), .version = package.at("version")};
    for (const auto& connector : built.at("connectors")) {
      if (connector.at("package") == installed.name) installed.connectors.push_back(connector.at("name"));
    }
    installation.packages.push_back(std::move(installed));
  }
  return installation;
}

}  // namespace

Installation install_packages(const project::Project& project, Locking locking) {
  refuse_newer_lock(project);
  const Descriptor turn = take_turn(project.work_directory() / "install");
  const TemporaryDirectory scratch(project.work_directory() / "install");
  const auto fresh = scratch.path() / "env";
  Message built = build_environment(project, locking, scratch.path());
  for (auto& connector : built.at("connectors")) {
    connector["spec"] = ask_spec(connector.at("name"), connector_process(project, fresh, connector));
  }

  if (built.at("lock").is_string()) write_file(lock_path(project), built["lock"].get<std::string>());
  const Message receipt{{"format", kReceiptFormat},
                        {"lock", lock_hash(project)},
                        {"requirements", requirements(project)},
                        {"connectors", built.at("connectors")}};
  write_file(fresh / kReceipt, receipt.dump(2));
  if (fs::exists(environment_path(project))) fs::rename(environment_path(project), scratch.path() / "old");
  fs::rename(fresh, environment_path(project));
  return summary(built);
}

fs::path model_interpreter(const project::Project& project) {
  return current_receipt(project) ? environment_path(project) / "bin/python" : python_interpreter();
}

std::vector<ConnectorType> package_connectors(const project::Project& project) {
  std::vector<ConnectorType> types;
  const auto receipt = current_receipt(project);
  if (!receipt) return types;
  for (const auto& connector : receipt->at("connectors")) {
    types.push_back(process_connector(connector.at("name"), connector.at("package"), connector.at("spec"),
                                      connector_process(project, environment_path(project), connector)));
  }
  return types;
}

}  // namespace hw::connect
