#include "connect/csv/text_file.hpp"

#include <fmt/core.h>
#include <simdjson.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "base/encoding.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace hw::connect::csv {
namespace {

const Code kUnreadable{"HW0504", "a data file cannot be read or copied",
                       "The file is missing, unreadable or cut short, or there is no room for the working copy "
                       "that some files need. The message gives the reason."};

constexpr std::string_view kGzipMark = "\x1F\x8B";
constexpr std::size_t kLongestShownLine = 2000;

std::string first_bytes(const TextFile& file) {
  std::string bytes;
  auto stream = open_to_read(file);
  read_block(stream, bytes, 4);
  return bytes;
}

/// Ten times as quick as decoding it, and needs no copy.
bool is_utf8_already(const TextFile& file) {
  auto stream = open_to_read(file);
  std::string pending;
  while (read_block(stream, pending)) {
    const std::size_t whole = character_start(pending, pending.size() - 1);
    if ((whole == 0 && pending.size() > 4) || !simdjson::validate_utf8(pending.data(), whole)) return false;
    pending.erase(0, whole);
  }
  return simdjson::validate_utf8(pending);
}

}  // namespace

Span Place::span() const { return {make_source(file, text, std::max<std::int64_t>(line, 1)), offset, length}; }

Place place_of(const TextFile& file, std::int64_t line, std::string_view row, std::string_view part) {
  auto offset = static_cast<std::size_t>(part.data() - row.data());
  std::string text(row);
  if (file.is_sheet) {
    std::ranges::replace(text, '\n', ' ');
  } else {
    const std::size_t start = row.substr(0, offset).rfind('\n') + 1;
    line += std::ranges::count(row.substr(0, start), '\n');
    text = row.substr(start, row.find('\n', start) - start);
    offset -= start;
  }
  text.resize(character_start(text, kLongestShownLine));
  if (!simdjson::validate_utf8(text) || text.find('\0') != std::string::npos) text.clear();
  offset = std::min(offset, text.size());
  const std::size_t length = std::min(part.size(), text.size() - offset);
  return {file.name, line, std::move(text), offset, length};
}

std::string excerpt(std::string_view value) {
  std::string text(value.substr(0, character_start(value, 60)));
  std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  return text.size() < value.size() ? text + "…" : text;
}

std::filesystem::path Scratch::new_file() {
  if (!folder_) folder_.emplace(parent_.empty() ? fs::temp_directory_path() : parent_);
  return folder_->path() / std::to_string(++count_);
}

FileWriter::FileWriter(std::filesystem::path path) : path_(std::move(path)), stream_(path_, std::ios::binary) {
  check();
}

void FileWriter::write(std::string_view bytes) {
  stream_.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  check();
}

std::filesystem::path FileWriter::finish() {
  stream_.close();
  check();
  return path_;
}

void FileWriter::check() const {
  if (!stream_) throw Failure(kUnreadable, fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

std::ifstream open_to_read(const TextFile& file) {
  std::ifstream stream(file.path, std::ios::binary);
  if (!stream) throw Failure(kUnreadable, fmt::format("cannot read {}: {}", file.name, std::strerror(errno)));
  stream.exceptions(std::ios::badbit);
  return stream;
}

bool read_block(std::ifstream& stream, std::string& pending, std::size_t size) {
  throw_if_interrupted();
  const std::size_t kept = pending.size();
  pending.resize(kept + size);
  stream.read(pending.data() + kept, static_cast<std::streamsize>(size));
  pending.resize(kept + stream.gcount());
  return stream.gcount() > 0;
}

TextFile unpacked(const TextFile& file, Scratch& scratch) {
  if (!first_bytes(file).starts_with(kGzipMark)) return file;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzopen(file.path.c_str(), "rbe"), gzclose);
  FileWriter writer(scratch.new_file());
  std::string block(1U << 20U, '\0');
  for (int size = 0; (size = gzread(packed.get(), block.data(), block.size())) > 0;) {
    throw_if_interrupted();
    writer.write({block.data(), static_cast<std::size_t>(size)});
  }
  int status = Z_ERRNO;
  gzerror(packed.get(), &status);
  if (status != Z_OK) {
    throw Failure(kUnreadable, fmt::format("{} is damaged or cut short", file.name), Place{file.name}.span(),
                  "export or copy the file again");
  }
  return {file.name, writer.finish()};
}

TextFile start_of(const TextFile& file, Scratch& scratch) {
  if (!first_bytes(file).starts_with(kGzipMark) && fs::file_size(file.path) <= kStartBytes) return file;
  // It reads a file that is not packed as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzopen(file.path.c_str(), "rbe"), gzclose);
  std::string start(kStartBytes, '\0');
  const int size = gzread(packed.get(), start.data(), start.size());
  if (std::cmp_less(size, start.size())) return unpacked(file, scratch);
  // A cut after a line break splits no character. In UTF-16 and UTF-32, zero bytes may belong to it.
  std::size_t end = start.find_last_of("\r\n") + 1;
  while (end % 4 != 0 && start[end] == '\0' && !(end % 2 == 0 && start[end + 1] != '\0')) ++end;
  if (end > 0) start.resize(end);
  FileWriter writer(scratch.new_file());
  writer.write(start);
  return {file.name, writer.finish()};
}

TextFile as_utf8(const TextFile& file, const std::string& encoding, bool takes_mark, Scratch& scratch) {
  const std::string start = first_bytes(file);
  const bool may_stay = encoding_of(start, encoding) == "UTF-8" && (takes_mark || !start.starts_with(kByteOrderMark));
  if (may_stay && is_utf8_already(file)) return file;
  auto stream = open_to_read(file);
  FileWriter writer(scratch.new_file());
  decode(stream, file.name, encoding, "in the seed's or the source's entry", [&](std::string_view text) {
    throw_if_interrupted();
    writer.write(text);
  });
  return {file.name, writer.finish()};
}

}  // namespace hw::connect::csv
