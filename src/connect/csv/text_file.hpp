#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "base/files.hpp"

namespace hw::connect::csv {

/// A file on this machine, which may be a copy of the one that the user knows.
struct TextFile {
  std::string name;  ///< as messages show it
  std::filesystem::path path;
  bool is_sheet = false;  ///< made from a workbook, so places count its rows
};

/// A place in a file that may be too large to hold.
struct Place {
  std::string file;
  std::int64_t line = 0;
  std::string text;  ///< the line, or its start
  std::size_t offset = 0;
  std::size_t length = 0;

  [[nodiscard]] Span span() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(file, line, text, offset, length);
  }
};

/// `part` lies inside `row`, which starts on `line`.
Place place_of(const TextFile& file, std::int64_t line, std::string_view row, std::string_view part);

/// A user's value for a message: on one line, and cut short.
std::string excerpt(std::string_view value);

/// Holds copies of files. Its folder is made only when the first is needed, and goes when it does.
class Scratch {
 public:
  /// `parent` is empty for a folder of the system's.
  explicit Scratch(std::filesystem::path parent = {}) : parent_(std::move(parent)) {}
  std::filesystem::path new_file();

 private:
  std::filesystem::path parent_;
  std::optional<TemporaryDirectory> folder_;
  int count_ = 0;
};

/// Writes a new file piece by piece. Each method throws a Failure that names the cause.
class FileWriter {
 public:
  explicit FileWriter(std::filesystem::path path);
  void write(std::string_view bytes);
  /// Returns the file's path.
  std::filesystem::path finish();

 private:
  void check() const;

  std::filesystem::path path_;
  std::ofstream stream_;
};

/// Throws a Failure that names the cause.
std::ifstream open_to_read(const TextFile& file);

/// Adds the next block of a file to `pending`. False at its end.
bool read_block(std::ifstream& stream, std::string& pending, std::size_t size = 1U << 16U);

/// `file`, or an unpacked copy where it is gzipped.
TextFile unpacked(const TextFile& file, Scratch& scratch);

/// The header is looked for this far into a file.
inline constexpr std::size_t kStartBytes = 1U << 20U;

/// `file` where it is small, else an unpacked copy of its first lines.
TextFile start_of(const TextFile& file, Scratch& scratch);

/// `file`, or a copy in UTF-8. `encoding` is the user's, or empty. `takes_mark` where a byte-order mark may stay.
TextFile as_utf8(const TextFile& file, const std::string& encoding, bool takes_mark, Scratch& scratch);

}  // namespace hw::connect::csv
