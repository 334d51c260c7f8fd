#include "base/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/diagnostic.hpp"

namespace hw {
namespace {

const Code kFile{"HW0901", "a file cannot be read or written",
                 "The message names the file and the operating system's reason, such as a missing file, a lack of "
                 "permission or a full disk. SQL and YAML files must be text, and at most 64 MB."};

constexpr std::uintmax_t kLargestSource = 64U << 20U;

struct Closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Closer>;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, int number = errno) {
  throw Failure(kFile, fmt::format("cannot {} {}: {}", verb, path.string(), std::strerror(number)));
}

template <class Consume>
void read_blocks(const fs::path& path, Consume consume) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail("read", path);
  char block[1U << 16U];
  while (const std::size_t size = std::fread(block, 1, sizeof block, file.get()))
    consume(std::string_view(block, size));
  if (std::ferror(file.get()) != 0) fail("read", path);
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::string content;
  read_blocks(path, [&](std::string_view block) { content += block; });
  return content;
}

Hash hash_file(const fs::path& path) {
  Hash hash;
  read_blocks(path, [&](std::string_view block) { hash = Hasher().add(hash).add(hash_of(block)).finish(); });
  return hash;
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code problem;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), problem);
  if (problem) fail("write", path, problem.value());
  const std::string draft = path.string() + "." + random_id().substr(0, 8);
  const File file(std::fopen(draft.c_str(), "wbe"));
  if (!file) fail("write", path);
  if (std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() || std::fflush(file.get()) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    const int number = errno;
    fs::remove(draft, problem);
    fail("write", path, number);
  }
}

std::string read_source_bytes(const fs::path& root, const fs::path& relative) {
  std::error_code problem;
  if (const auto size = fs::file_size(root / relative, problem); !problem && size > kLargestSource) {
    throw Failure(kFile, relative.string() + " is larger than 64 MB", {make_source(relative, "")},
                  "keep data in a seed or a source");
  }
  return read_file(root / relative);
}

TemporaryDirectory::TemporaryDirectory(const fs::path& parent) : path_(parent / ("headwater-" + random_id())) {
  std::error_code problem;
  fs::create_directories(path_, problem);
  if (problem) fail("create", path_, problem.value());
  fs::permissions(path_, fs::perms::owner_all);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace hw
