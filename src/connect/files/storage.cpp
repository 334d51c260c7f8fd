#include "connect/files/storage.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "connect/csv/load.hpp"
#include "duck/file_system.hpp"

namespace hw::connect::files {
namespace {

using duck::Literal;
using duck::sql;
using std::chrono::milliseconds;
using std::chrono::nanoseconds;

const Code kConnection{"HW0514", "a files connection is set up wrongly",
                       "`root` is a folder, or `s3://bucket/prefix`. S3 takes `key_id` and `secret` together; without "
                       "them requests are anonymous. Credentials are never taken from the machine."};
const Code kOutsideRoot{"HW0515", "a path leads out of its connection's root",
                        "The paths of sources and sinks are relative to the connection's `root`, and stay inside it, "
                        "so that a target can point them elsewhere by changing that one option."};
const Code kStorage{"HW0516", "files cannot be reached",
                    "The file system or the S3 server refused a request, or did not answer. A failure that may pass, "
                    "such as a lost connection, is tried again."};

constexpr std::string_view kScheme = "s3://";

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view p) { return text.find(p) != std::string_view::npos; });
}

/// Every field is given, even if empty, since httpfs fills a missing one from AWS_* variables.
duck::Sql secret_for(const Options& options, const std::string& root, const std::string& access) {
  const auto text = [&](const char* name, const char* otherwise = "") { return options.value(name, otherwise); };
  std::string endpoint = text("endpoint");
  const bool says_http = endpoint.starts_with("http://");
  const bool use_ssl = options.value("use_ssl", !says_http);
  if (says_http || endpoint.starts_with("https://")) {
    if (use_ssl == says_http) throw Failure(kConnection, "`use_ssl` contradicts `endpoint`", {}, "remove `use_ssl`");
    endpoint.erase(0, endpoint.find("//") + 2);
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (options.contains("endpoint") && endpoint.empty()) {
    throw Failure(kConnection, "`endpoint` is empty", {}, "give a host and port, or remove it to use Amazon S3");
  }
  const std::string style = text("url_style", endpoint.empty() ? "vhost" : "path");
  if (style != "path" && style != "vhost") {
    throw Failure(kConnection, fmt::format("`url_style` cannot be `{}`", style), {}, "give `path` or `vhost`");
  }
  if (text("key_id").empty() != text("secret").empty()) {
    throw Failure(kConnection, "`key_id` and `secret` go together", {}, "give both, or neither for a public bucket");
  }
  return sql(
      "CREATE TEMPORARY SECRET IF NOT EXISTS {} (TYPE s3, PROVIDER config, SCOPE {}, KEY_ID {}, SECRET {}, "
      "SESSION_TOKEN {}, REGION {}, ENDPOINT {}, USE_SSL {}, URL_STYLE {})",
      duck::Identifier{access + hash_of(root).hex()}, Literal{root + "/"}, Literal{text("key_id")},
      Literal{text("secret")}, Literal{text("session_token")}, Literal{text("region", "us-east-1")}, Literal{endpoint},
      use_ssl, Literal{style});
}

/// Two transactions that create one secret conflict. The caller's may be a long one, so each uses its own, in turn.
std::mutex& secrets_mutex() {
  static std::mutex mutex;
  return mutex;
}

struct Listed {
  Entry entry;
  nanoseconds changed;  ///< since 1970
};

nanoseconds since_epoch(const timespec& time) { return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec); }

/// A copy can keep the time of modification, but not that of the last change.
std::string stamp_from(const struct stat& status) {
  return fmt::format("{}:{}:{}", status.st_size, since_epoch(status.st_mtim).count(),
                     since_epoch(status.st_ctim).count());
}

std::vector<Listed> list_local(duck::Connection& duck, const std::string& root, const std::string& pattern) {
  std::vector<Listed> files;
  const auto found = duck.query(sql("SELECT file FROM glob({})", Literal{csv::literal_pattern(root) + pattern}));
  for (const auto& row : found.rows) {
    struct stat status{};
    if (stat(row.text(0).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const Instant modified(std::chrono::floor<Instant::duration>(since_epoch(status.st_mtim)));
    files.push_back(
        {{row.text(0).substr(root.size()), static_cast<std::uint64_t>(status.st_size), stamp_from(status), modified},
         since_epoch(status.st_ctim)});
  }
  return files;
}

std::vector<Listed> list_remote(duck::Connection& duck, const std::string& root, const std::string& pattern) {
  duck::Table found;
  try {
    found = duck.query(
        sql("SELECT filename, size, epoch_ms(last_modified) // 1000 FROM read_blob({})", Literal{root + pattern}));
  } catch (const duck::QueryFailure& failure) {
    const bool is_one_file = pattern.find_first_of("*?[") == std::string::npos;
    if (!is_one_file || !mentions(failure.error.message, {"HTTP 404", "404 (Not Found)"})) throw;
  }
  std::vector<Listed> files;
  for (const auto& row : found.rows) {
    if (row.text(0).ends_with('/')) continue;
    files.push_back({{row.text(0).substr(root.size()), static_cast<std::uint64_t>(row.integer(1)),
                      row.text(1) + ":" + row.text(2), Instant(Duration(row.integer(2)))},
                     std::chrono::seconds(row.integer(2))});
  }
  return files;
}

}  // namespace

std::string stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? stamp_from(status) : "";
}

const std::vector<OptionSpec>& Storage::option_specs() {
  static const std::vector<OptionSpec> kSpecs = {
      {.name = "root", .required = true, .path = true, .help = "A folder, or s3://bucket/prefix."},
      {.name = "endpoint", .help = "The address of an S3 server other than Amazon's."},
      {.name = "region", .help = "The bucket's region. The default is us-east-1."},
      {.name = "key_id", .secret = true, .help = "The access key's id."},
      {.name = "secret", .secret = true, .help = "The secret access key."},
      {.name = "session_token", .secret = true, .help = "The token of temporary credentials."},
      {.name = "use_ssl", .kind = OptionSpec::Kind::Boolean, .help = "False for a server that speaks plain HTTP."},
      {.name = "url_style", .help = "path or vhost. The default is path where there is an endpoint."},
  };
  return kSpecs;
}

Storage::Storage(const Options& options) : root_(options.at("root").get<std::string>()) {
  while (root_.size() > 1 && root_.ends_with('/') && root_ != kScheme) root_.pop_back();
  if (root_.find("://") == std::string::npos) return;
  if (!root_.starts_with(kScheme) || root_ == kScheme || root_.find_first_of("*?[") != std::string::npos) {
    throw Failure(kConnection, fmt::format("`root` cannot be `{}`", root_), {},
                  "give a folder or s3://bucket/prefix; for another store that speaks S3, add `endpoint:`");
  }
  Options access = options;
  access.erase("root");
  access_ = "files_" + hash_of(access.dump()).hex();
  secret_ = secret_for(options, root_, access_);
}

std::string Storage::locate(const std::string& path) const { return root_ + (root_ == "/" ? "" : "/") + path; }

std::vector<std::string> Storage::rivals(duck::Connection& duck) const {
  std::vector<std::string> roots;
  duck.stream(
      sql("SELECT scope[1] FROM duckdb_secrets() WHERE starts_with(name, 'files_') AND NOT starts_with(name, {0}) "
          "AND (starts_with(scope[1], {1}) OR starts_with({1}, scope[1]))",
          Literal{access_}, Literal{locate("")}),
      [&](const duck::Row& row) { roots.push_back(row.text(0)); });
  return roots;
}

void Storage::connect(duck::Connection& duck) const {
  if (!is_remote() || apart_) return;
  const std::scoped_lock lock(secrets_mutex());
  duck::Connection own(duck.database());
  if (!rivals(own).empty()) apart_.emplace(duck::Database());
  through(own).load_extension("httpfs");
  through(own).execute(secret_);
}

void Storage::claim(duck::Connection& duck) const {
  if (!is_remote()) return;
  const std::scoped_lock lock(secrets_mutex());
  duck::Connection own(duck.database());
  if (std::ranges::count(rivals(own), locate("")) > 0) {
    throw Failure(kConnection, fmt::format("{} is in use already, on another server or with other keys", root_), {},
                  "lakes and engines that work together need connections with different roots, or the same options");
  }
  own.load_extension("httpfs");
  own.execute(secret_);
}

std::vector<Entry> Storage::list(duck::Connection& duck, const std::string& pattern) const {
  // A file can change again within the same tick of its clock, so its stamp counts only once that tick is over.
  const nanoseconds tick = is_remote() ? milliseconds(1050) : milliseconds(20);
  std::vector<Entry> entries;
  for (bool may_wait = true;; may_wait = false) {
    const nanoseconds start = std::chrono::system_clock::now().time_since_epoch();
    nanoseconds wait{};
    entries.clear();
    for (auto& [entry, changed] : (is_remote() ? list_remote : list_local)(through(duck), locate(""), pattern)) {
      if (std::chrono::abs(start - changed) < tick) {
        wait = std::max(wait, changed + tick - start);
        entry.stamp.clear();
      }
      entries.push_back(std::move(entry));
    }
    if (wait == nanoseconds() || !may_wait) break;
    pause_for(std::chrono::ceil<milliseconds>(wait));
  }
  std::ranges::sort(entries, {}, &Entry::path);
  return entries;
}

std::vector<std::string> Storage::paths(duck::Connection& duck, const std::string& pattern) const {
  std::vector<std::string> paths;
  for (auto& file : (is_remote() ? list_remote : list_local)(through(duck), locate(""), pattern))
    paths.push_back(file.entry.path);
  std::ranges::sort(paths);
  return paths;
}

std::filesystem::path Storage::fetch(duck::Connection& duck, const Entry& entry, csv::Scratch& scratch,
                                     std::uint64_t limit) const {
  if (!is_remote()) return locate(entry.path);
  auto copy = scratch.new_file();
  duck::download(through(duck).database(), locate(entry.path), copy, limit);
  return copy;
}

void Storage::put(duck::Connection& duck, const std::filesystem::path& file, const std::string& path) const {
  if (is_remote()) return duck::upload(through(duck).database(), file, locate(path));
  const fs::path target = locate(path);
  fs::create_directories(target.parent_path());
  flush_to_disk(file);
  fs::rename(file, target);
  flush_to_disk(target.parent_path());
}

void Storage::remove_folder(duck::Connection& duck, const std::string& path) const {
  if (!is_remote()) {
    fs::remove_all(locate(path));
    return;
  }
  // SQL has no statement that deletes an object, but this one empties the folder and then writes nothing.
  through(duck).execute(
      sql("COPY (SELECT 1 AS a, 2 AS b WHERE false) TO {} (FORMAT parquet, PARTITION_BY (a), OVERWRITE)",
          Literal{locate(path)}));
}

std::string inside_root(const std::string& path) {
  auto parts = split(path, '/');
  if (path.starts_with('/') || path.find("://") != std::string::npos || std::ranges::count(parts, "..") > 0 ||
      path.find_first_of({"\\\0", 2}) != std::string::npos) {
    throw Failure(kOutsideRoot, fmt::format("`{}` is not a path inside the connection's root", path), {},
                  "write it relative to `root`, with forward slashes and no `..`");
  }
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return join(parts, "/");
}

void flush_to_disk(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems cannot flush a folder.
  const int problem = file < 0 || (fsync(file) != 0 && errno != EINVAL) ? errno : 0;
  if (file >= 0) close(file);
  if (problem != 0) throw fs::filesystem_error("cannot write", path, {problem, std::generic_category()});
}

void explaining_failures(const Storage& storage, const std::function<void()>& work) {
  try {
    work();
  } catch (const fs::filesystem_error& problem) {
    const fs::path& path = problem.path2().empty() ? problem.path1() : problem.path2();
    throw Failure(kStorage, fmt::format("cannot use {}: {}", path.string(), problem.code().message()));
  } catch (const duck::QueryFailure& failure) {
    const std::string& message = failure.error.message;
    if (!storage.is_remote() || (failure.error.type != "io" && failure.error.type != "http")) throw;
    const std::string cause = fmt::format("cannot reach {}: {}", storage.root(), message.substr(0, message.find('\n')));
    if (mentions(message, {"HTTP 401", "HTTP 403", "403 (", "Forbidden"})) {
      throw Failure(kStorage, cause, {}, "check `key_id`, `secret` and `region`, and what the key may do");
    }
    if (mentions(message, {"HTTP 404", "404 (", "NoSuchBucket"})) {
      throw Failure(kStorage, cause, {}, "check that the bucket in `root` exists");
    }
    if (mentions(message, {"HTTP 5", "HTTP 408", "HTTP 429", "HTTP code 5", "error for HTTP"})) {
      throw TransientFailure(kStorage, cause, {}, "check `endpoint` and `use_ssl`, and that the server is up");
    }
    throw;
  }
}

}  // namespace hw::connect::files
