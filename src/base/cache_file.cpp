#include "base/cache_file.hpp"

#include <fstream>

#include "base/files.hpp"
#include "base/install.hpp"

namespace hw {
namespace {

constexpr std::streamsize kSealBytes = 32;

/// Of all that follows the place for the seal. A large cache is never in memory as a whole.
std::string seal_of(const Hash& key, std::istream& file) {
  const auto program = program_path();
  Hasher hasher;
  hasher.add(key).add(program_version()).add(fs::file_size(program));
  hasher.add(static_cast<std::uint64_t>(fs::last_write_time(program).time_since_epoch().count()));
  std::string block(std::size_t{1} << 16U, '\0');
  file.seekg(kSealBytes);
  while (file.read(block.data(), std::ssize(block)).gcount() > 0)
    hasher.add(hash_of({block.data(), static_cast<std::size_t>(file.gcount())}));
  file.clear();
  return hasher.finish().hex();
}

}  // namespace

bool CacheFile::load(const std::function<void(std::istream&)>& read) const {
  std::ifstream file(path, std::ios::binary);
  std::string seal(kSealBytes, '\0');
  try {
    if (!file.read(seal.data(), kSealBytes) || seal != seal_of(key, file)) return false;
  } catch (const fs::filesystem_error&) {
    return false;  // the program has been removed while it runs
  }
  read(file.seekg(kSealBytes));
  return true;
}

void CacheFile::save(const std::function<void(std::ostream&)>& write) const noexcept {
  fs::path draft;
  try {
    draft = path.string() + "." + random_id().substr(0, 8);
    fs::create_directories(path.parent_path());
    std::fstream file(draft, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
    write(file << std::string(kSealBytes, ' '));
    file.exceptions(std::ios::badbit);
    if (!file.flush()) throw std::ios::failure("not written");
    const std::string seal = seal_of(key, file);
    file.seekp(0) << seal << std::flush;
    fs::rename(draft, path);
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
  }
}

}  // namespace hw
