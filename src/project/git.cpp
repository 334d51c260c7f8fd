#include "project/git.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace hw::project {
namespace {

const Code kNoRepository{"HW0150", "git cannot read the project's history",
                         "`diff` and the `changed:` selector compare the working tree with a commit, so the project "
                         "must be inside a git repository, and git must be on PATH. The message is git's own."};
const Code kNoCommit{"HW0151", "a git ref names no commit",
                     "Give a branch, tag or commit that this clone has, or REF... for the point where HEAD left REF. A "
                     "shallow clone, as CI often makes, may lack it: fetch the branch and its history first."};

/// The entries of a project's folder that define it. Those of the working tree must never stand in for a commit's.
const std::vector<std::string> kDefinitions = {"headwater.yml", "schemas.yml", "models",    "seeds",          "macros",
                                               "sources",       "tests",       "snapshots", "dbt_project.yml"};

ProcessResult git(const fs::path& directory, std::vector<std::string> arguments,
                  std::map<std::string, std::string> environment = {}) {
  // A split index would be written into the repository, and a hook may do anything.
  arguments.insert(arguments.begin(), {"git", "-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null", "-c",
                                       "core.sparseCheckout=false", "-c", "core.fsmonitor=false"});
  return run_process({std::move(arguments), directory, std::move(environment)});
}

std::string without_newline(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string output_of(const ProcessResult& result) {
  if (result.status == 0) return without_newline(result.out);
  throw Failure(kNoRepository, fmt::format("git cannot read the project's history: {}", trim(result.err)), {},
                "keep the project in a git repository, with at least one commit");
}

std::optional<std::string> answer_of(const ProcessResult& result) {
  return result.status == 0 ? std::optional(without_newline(result.out)) : std::nullopt;
}

std::optional<std::string> object_id(const fs::path& top, const std::string& name) {
  return answer_of(git(top, {"rev-parse", "--verify", "--quiet", "--end-of-options", name}));
}

std::string commit_id(const fs::path& top, const std::string& ref) {
  // In two steps, since a suffix would become part of a ref such as :/message.
  if (const auto object = object_id(top, ref); object && !object->starts_with('^')) {
    if (auto commit = object_id(top, *object + "^{commit}")) return *commit;
  }
  const auto refs = git(top, {"for-each-ref", "--format=%(refname:short)", "--count=1000"}).out;
  throw Failure(kNoCommit, fmt::format("git has no commit `{}`", ref), {},
                refs.empty()
                    ? "commit the project first"
                    : did_you_mean(ref, split(trim(refs), '\n'), "name a branch, tag or commit, and fetch it first"));
}

Commit merge_base(const fs::path& top, const std::string& ref) {
  const auto base = answer_of(git(top, {"merge-base", commit_id(top, ref), commit_id(top, "HEAD")}));
  if (base) return {*base, "the merge base with " + ref};
  throw Failure(kNoCommit, fmt::format("HEAD and `{}` have no commit in common", ref), {},
                "in a shallow clone run `git fetch --unshallow`, or name the commit to compare with");
}

/// Links each entry of `real` that `copy` lacks, but for those named in `except`.
void link_missing(const fs::path& real, const fs::path& copy, const std::vector<std::string>& except, bool recursive) {
  std::error_code problem;  // what cannot be linked is reported by whatever needs it
  for (const auto& entry : fs::directory_iterator(real, problem)) {
    const fs::path name = entry.path().filename();
    if (name == ".git" || name.extension() == ".sql" || std::ranges::count(except, name.native()) > 0) continue;
    const auto status = fs::symlink_status(copy / name, problem);
    if (!fs::exists(status)) fs::create_symlink(entry.path(), copy / name, problem);
    if (recursive && fs::is_directory(status)) link_missing(entry.path(), copy / name, {}, true);
  }
}

/// A commit's files, in a folder that lasts as long as this does.
class CommitFiles : public DiskFiles {
 public:
  CommitFiles(const fs::path& root, std::unique_ptr<TemporaryDirectory> holder)
      : DiskFiles(root), holder_(std::move(holder)) {}

 private:
  std::unique_ptr<TemporaryDirectory> holder_;
};

}  // namespace

Repository::Repository(const fs::path& project_root)
    : top_(output_of(git(project_root, {"rev-parse", "--show-toplevel"}))),
      prefix_(output_of(git(project_root, {"rev-parse", "--show-prefix"}))) {}

Commit Repository::resolve(const std::string& ref) const {
  if (ref.size() > 3 && ref.ends_with("...")) return merge_base(top_, ref.substr(0, ref.size() - 3));
  if (!ref.empty()) return {commit_id(top_, ref), ref};
  for (const char* branch : {"origin/HEAD", "origin/main", "origin/master", "main", "master"}) {
    if (object_id(top_, branch)) return merge_base(top_, branch);
  }
  // With no branch to compare with, a quiet "no changes" would let anything through CI.
  const auto refs = git(top_, {"for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"}).out;
  if (std::ranges::count(refs, '\n') <= 1 && git(top_, {"remote"}).out.empty())
    return {commit_id(top_, "HEAD"), "HEAD"};
  throw Failure(kNoCommit, "there is no default branch to compare with: no origin/HEAD, main or master", {},
                "fetch the default branch, or name the commit to compare with");
}

std::shared_ptr<const FileProvider> Repository::files_at(const Commit& commit) const {
  auto holder = std::make_unique<TemporaryDirectory>();
  const fs::path scratch = holder->path();
  const fs::path top_copy = scratch / "tree";
  const fs::path copy = (top_copy / prefix_).parent_path();  // without the slash at its end
  fs::create_directories(copy);
  if (const auto tree = object_id(top_, commit.id + ":" + prefix_)) {
    const std::map<std::string, std::string> own_index{{"GIT_INDEX_FILE", scratch / "index"}};
    output_of(git(top_, {"read-tree", *tree}, own_index));
    output_of(git(top_, {"checkout-index", "--all", "--prefix=" + copy.native() + "/"}, own_index));
  }
  link_missing(top_ / prefix_, copy, kDefinitions, true);
  // For paths that lead out of the project, such as ../data.
  for (fs::path folder = fs::path(prefix_).parent_path(); !folder.empty();) {
    folder = folder.parent_path();
    link_missing(top_ / folder, top_copy / folder, {}, false);
  }
  return std::make_shared<const CommitFiles>(copy, std::move(holder));
}

}  // namespace hw::project
