#include "lake/files/folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "connect/csv/load.hpp"
#include "connect/files/storage.hpp"
#include "duck/file_system.hpp"

namespace hw::lake {
namespace {

const Code kDataFolder{"HW1300", "the lake's data folder cannot be used",
                       "The message names the file and the operating system's reason, such as a lack of permission or "
                       "a full disk."};

template <class Work>
void explaining_files(const Work& work) {
  try {
    work();
  } catch (const fs::filesystem_error& problem) {
    const std::string to = problem.path2().empty() ? "" : " with " + problem.path2().string();
    throw Failure(kDataFolder,
                  fmt::format("cannot use {}{}: {}", problem.path1().string(), to, problem.code().message()));
  }
}

}  // namespace

bool is_url(std::string_view location) { return location.starts_with("s3://"); }

Instant system_time() { return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()); }

void flush_path(const fs::path& path) {
  explaining_files([&] { connect::files::flush_to_disk(path); });
}

std::vector<FoundFile> DataFolder::list() {
  std::vector<FoundFile> files;
  if (is_remote()) {
    duck_.stream(duck::sql("SELECT filename, size, epoch_us(last_modified) FROM read_blob({})",
                           duck::Literal{connect::csv::literal_pattern(root_) + "**"}),
                 [&](const duck::Row& row) {
                   files.push_back({row.text(0).substr(root_.size()), row.integer(1),
                                    Instant(std::chrono::microseconds(row.integer(2)))});
                 });
    return files;
  }
  explaining_files([&] {
    if (!fs::exists(root_)) return;
    for (const auto& entry : fs::recursive_directory_iterator(root_, fs::directory_options::skip_permission_denied)) {
      struct stat status{};
      if (lstat(entry.path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      const Instant modified(Duration(status.st_mtim.tv_sec) +
                             std::chrono::microseconds(status.st_mtim.tv_nsec / 1000));
      files.push_back({entry.path().string().substr(root_.size()), status.st_size, modified});
    }
  });
  return files;
}

std::optional<duck::Row> DataFolder::ask_about(const std::string& url, duck::Pattern what) {
  try {
    auto found = duck_.query(
        duck::sql("SELECT {} FROM read_blob({})", duck::sql(what), duck::Literal{connect::csv::literal_pattern(url)}));
    if (!found.rows.empty()) return std::move(found.rows.front());
  } catch (const duck::QueryFailure& failure) {
    const std::string& said = failure.error.message;
    if (said.find("HTTP 404") == std::string::npos && said.find("404 (") == std::string::npos) throw;
  }
  return std::nullopt;
}

std::optional<std::int64_t> DataFolder::size_of(const std::string& location) {
  std::optional<std::int64_t> size;
  if (is_url(location)) {
    if (const auto row = ask_about(location, "size")) size = row->integer(0);
    return size;
  }
  explaining_files([&] {
    std::error_code problem;
    const auto bytes = fs::file_size(location, problem);
    if (!problem) size = static_cast<std::int64_t>(bytes);
    if (problem && fs::exists(location)) throw fs::filesystem_error("", location, problem);
  });
  return size;
}

std::optional<std::string> DataFolder::read(const std::string& path) {
  if (!is_remote()) return size_of(root_ + path) ? std::optional(read_file(root_ + path)) : std::nullopt;
  const auto row = ask_about(root_ + path, "decode(content)");
  return row ? row->values[0] : std::nullopt;
}

void DataFolder::write(const std::string& path, const std::string& text) {
  if (!is_remote()) return write_file(root_ + path, text);
  const TemporaryDirectory scratch;
  write_file(scratch.path() / "text", text);
  duck::upload(duck_.database(), scratch.path() / "text", root_ + path);
}

void DataFolder::copy_in(const std::string& location, const std::string& path) {
  throw_if_interrupted();
  if (is_remote()) return duck::upload(duck_.database(), location, root_ + path);
  explaining_files([&] {
    // A file that has its name is whole.
    const fs::path draft = root_ + path + ".part";
    fs::create_directories(draft.parent_path());
    fs::remove(draft);
    is_url(location) ? duck::download(duck_.database(), location, draft) : void(fs::copy_file(location, draft));
    fs::rename(draft, root_ + path);
  });
  flush(path);
}

void DataFolder::flush(const std::string& path) const {
  if (is_remote()) return;
  for (fs::path part = path; !part.empty(); part = part.parent_path()) flush_path(root_ / part);
  flush_path(root_);
  flush_path(root_ + "..");
}

}  // namespace hw::lake
