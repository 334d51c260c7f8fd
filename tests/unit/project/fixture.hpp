#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "project/project.hpp"

namespace hw::project {

using Files = std::map<std::string, std::string>;

/// A project of these files. headwater.yml gets a first line with the name.
inline Project load_files(Files files, const LoadOptions& options = {}) {
  const TemporaryDirectory folder;
  files["headwater.yml"].insert(0, "name: test\n");
  for (const auto& [path, text] : files) write_file(folder.path() / path, text);
  return load_project(folder.path(), options);
}

/// "HW0003 file:2:1 [marked text] message | help".
inline std::string brief(const Diagnostic& d) {
  return std::string(d.code->id) + " " + d.span.str() + " [" + std::string(d.span.text()) + "] " + d.message + " | " +
         d.help;
}

inline std::vector<std::string> problems(const Project& project) {
  std::vector<std::string> lines;
  for (const auto& diagnostic : project.diagnostics) lines.push_back(brief(diagnostic));
  return lines;
}

/// What `action` throws, or "no failure".
template <class Action>
std::string failure_of(Action action) {
  try {
    action();
  } catch (const Failure& failure) {
    return brief(failure.diagnostic);
  }
  return "no failure";
}

inline const Node& node(const Project& project, std::string_view name) {
  return project.nodes.at(project.find(parse_relation_name(name).value()).value());
}

}  // namespace hw::project
