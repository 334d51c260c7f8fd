#include "connect/csv/text_file.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <simdjson.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace hw::connect::csv {
namespace {

const Code kUnreadable{"HW0504", "a data file cannot be read or copied",
                       "The file is missing, unreadable or cut short, or there is no room for the working copy "
                       "that some files need. The message gives the reason."};
const Code kEncoding{"HW0505", "a file is not UTF-8",
                     "Text is read as UTF-8, as UTF-16 where the file starts with that mark, and otherwise as "
                     "Windows-1252, which is what Excel saves in the Americas and western Europe. Name any other "
                     "encoding with `encoding:`."};

constexpr std::size_t kBlock = 1U << 16U;
constexpr std::string_view kGzipMark = "\x1F\x8B";
constexpr std::size_t kLongestShownLine = 2000;

bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

std::string_view whole_characters(std::string_view text, std::size_t size) {
  while (size > 0 && size < text.size() && continues_character(text[size])) --size;
  return text.substr(0, size);
}

/// Adds the next block to `pending`. False at the end of the file.
bool read_block(std::ifstream& stream, std::string& pending, std::size_t size = kBlock) {
  throw_if_interrupted();
  const std::size_t kept = pending.size();
  pending.resize(kept + size);
  stream.read(pending.data() + kept, static_cast<std::streamsize>(size));
  pending.resize(kept + stream.gcount());
  return stream.gcount() > 0;
}

std::string first_bytes(const TextFile& file) {
  std::string bytes;
  auto stream = open_to_read(file);
  read_block(stream, bytes, 2);
  return bytes;
}

bool holds_utf8(const TextFile& file) {
  auto stream = open_to_read(file);
  std::string pending;
  while (read_block(stream, pending)) {
    const auto whole = whole_characters(pending, pending.size() - 1);
    if (whole.empty() && pending.size() > 4) return false;
    if (!is_utf8(whole)) return false;
    pending.erase(0, whole.size());
  }
  return is_utf8(pending);
}

/// The first line that is not UTF-8. Throws where other lines are, since no one encoding then reads them all.
Place first_foreign_line(const TextFile& file) {
  auto stream = open_to_read(file);
  std::optional<Place> foreign;
  bool has_utf8 = false;
  std::int64_t number = 0;
  for (std::string line; !(foreign && has_utf8) && std::getline(stream, line);) {
    ++number;
    if (std::ranges::all_of(line, is_ascii)) continue;
    if (is_utf8(line)) {
      has_utf8 = true;
    } else if (!foreign) {
      foreign = Place{.file = file.name, .line = number};
    }
  }
  if (has_utf8 && foreign) {
    throw Failure(kEncoding, fmt::format("line {} is not UTF-8, though other lines are", foreign->line),
                  foreign->span(), "correct the line, or name the file's encoding with `encoding:`");
  }
  return foreign.value_or(Place{.file = file.name});
}

TextFile converted(const TextFile& file, const std::string& encoding, Scratch& scratch) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) {
    throw Failure(kEncoding, fmt::format("this system cannot read the encoding {}", encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> owner(handle, iconv_close);
  auto stream = open_to_read(file);
  FileWriter writer(scratch.new_file());
  std::string pending;
  std::string text(kBlock * 8, '\0');
  std::int64_t line = 1;
  const auto convert = [&](char** in, std::size_t* left) {
    char* out = text.data();
    std::size_t room = text.size();
    const bool valid = iconv(handle, in, left, &out, &room) != static_cast<std::size_t>(-1) || errno == EINVAL;
    line += std::count(text.data(), out, '\n');
    writer.write({text.data(), out});
    return valid;
  };
  for (bool valid = true; valid && read_block(stream, pending);) {
    char* in = pending.data();
    std::size_t left = pending.size();
    valid = convert(&in, &left);
    pending.erase(0, pending.size() - left);
  }
  convert(nullptr, nullptr);  // some encodings hold a letter back in case an accent follows
  if (!pending.empty()) {
    throw Failure(kEncoding, fmt::format("line {} is not {} text", line, encoding), Place{file.name, line}.span(),
                  "name the file's encoding with `encoding:`, or save it as UTF-8");
  }
  return {file.name, writer.finish()};
}

}  // namespace

Span Place::span() const {
  const auto above = static_cast<std::size_t>(std::max<std::int64_t>(line - 1, 0));
  return {make_source(file, std::string(above, '\n') + text), above + offset, length};
}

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
  text.resize(whole_characters(text, kLongestShownLine).size());
  if (!is_utf8(text) || text.find('\0') != std::string::npos) text.clear();
  offset = std::min(offset, text.size());
  const std::size_t length = std::min(part.size(), text.size() - offset);
  return {file.name, line, std::move(text), offset, length};
}

std::string excerpt(std::string_view value) {
  std::string text(whole_characters(value, 60));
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

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes.data(), bytes.size()); }

TextFile unpacked(const TextFile& file, Scratch& scratch) {
  if (first_bytes(file) != kGzipMark) return file;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzopen(file.path.c_str(), "rbe"), gzclose);
  FileWriter writer(scratch.new_file());
  std::string block(kBlock * 16, '\0');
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
  if (first_bytes(file) != kGzipMark && fs::file_size(file.path) <= kStartBytes) return file;
  // It reads a file that is not packed as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> packed(gzopen(file.path.c_str(), "rbe"), gzclose);
  std::string start(kStartBytes, '\0');
  const int size = gzread(packed.get(), start.data(), start.size());
  if (std::cmp_less(size, start.size())) return unpacked(file, scratch);
  // A cut after a line feed splits no character. In UTF-16 a zero byte may belong to it.
  const std::size_t end = start.rfind('\n') + 1;
  if (end > 0) start.resize(end + (start.starts_with("\xFF\xFE") ? end % 2 : 0));
  FileWriter writer(scratch.new_file());
  writer.write(start);
  return {file.name, writer.finish()};
}

TextFile as_utf8(const TextFile& file, const std::optional<std::string>& encoding, Scratch& scratch,
                 Diagnostics& notes) {
  const std::string mark = first_bytes(file);
  if (mark == "\xFF\xFE" || mark == "\xFE\xFF") return converted(file, encoding.value_or("UTF-16"), scratch);
  const bool says_utf8 = encoding && (iequals(*encoding, "utf-8") || iequals(*encoding, "utf8"));
  if ((says_utf8 || !encoding) && holds_utf8(file)) return file;
  if (encoding) return converted(file, *encoding, scratch);
  const Place place = first_foreign_line(file);
  TextFile copy = converted(file, "Windows-1252", scratch);
  notes.push_back(note(kEncoding, fmt::format("{} is not UTF-8, so it is read as Windows-1252", file.name),
                       place.span(), "add `encoding: windows-1252` if that is right, or name its encoding"));
  return copy;
}

}  // namespace hw::connect::csv
