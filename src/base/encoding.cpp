#include "base/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <sstream>

#include "base/diagnostic.hpp"
#include "base/text.hpp"

namespace hw {
namespace {

const Code kEncoding{
    "HW0505", "a file is not in the encoding that it is read in",
    "Text is UTF-8, or what its byte-order mark says, unless `encoding:` names another. For a seed or "
    "a source, the setting is in its entry. For SQL models, macros, tests and YAML files, it is at the top "
    "of headwater.yml. Excel saves windows-1252 in the Americas and western Europe, windows-1250 in "
    "central Europe, and windows-1251 for Cyrillic."};

/// False where the bytes, or the encoding's name, are not valid. `write` has then had all that came before.
bool transcode(std::istream& bytes, const std::string& encoding, const std::function<void(std::string_view)>& write) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) return false;
  const std::unique_ptr<void, int (*)(iconv_t)> owner(handle, iconv_close);
  char block[1U << 13U];
  char text[sizeof block * 8];
  for (std::size_t left = 0;;) {
    const auto size = bytes.read(block + left, static_cast<std::streamsize>(sizeof block - left)).gcount();
    left += size;
    char* in = block;
    char* out = text;
    std::size_t room = sizeof text;
    // The last call has no input, and gives the letter that some encodings hold back in case an accent follows.
    const auto result = iconv(handle, size > 0 ? &in : nullptr, &left, &out, &room);
    // glibc passes on what lies beyond U+10FFFF, on which DuckDB fails.
    char* end = std::adjacent_find(text, out, [](unsigned char a, unsigned char b) { return (a << 8U | b) > 0xF48F; });
    const bool valid = end == out && (result != static_cast<std::size_t>(-1) || errno == EINVAL);
    write({text, end});
    if (!valid || size == 0) return valid && left == 0;
    std::copy_n(in, left, block);
  }
}

}  // namespace

std::string encoding_of(std::string_view start, const std::string& named) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return "UTF-16";
  const bool is_utf8 = start.starts_with(kByteOrderMark) || iequals(named, "utf-8") || iequals(named, "utf8");
  return is_utf8 || named.empty() ? "UTF-8" : named;
}

void check_encoding(const std::string& name, const Span& place) {
  // iconv takes suffixes such as //IGNORE, which would drop characters, and no name for the machine's own encoding.
  if (!name.empty() && name.find('/') == std::string::npos && to_utf8("", name)) return;
  throw Failure(kEncoding, fmt::format("`encoding` cannot be `{}`", name), place,
                "give a name such as utf-8, utf-16le, windows-1251 or shift_jis");
}

std::optional<std::string> to_utf8(std::string_view bytes, const std::string& encoding) {
  std::istringstream stream{std::string(bytes)};
  std::string text;
  if (!transcode(stream, encoding, [&](std::string_view piece) { text += piece; })) return std::nullopt;
  return text;
}

void decode(std::istream& bytes, const std::string& path, const std::string& named, std::string_view where,
            const std::function<void(std::string_view)>& write) {
  std::string start(4, ' ');
  bytes.read(start.data(), std::ssize(start));
  bytes.clear();
  bytes.seekg(start.starts_with(kByteOrderMark) ? std::ssize(kByteOrderMark) : 0);
  const std::string encoding = encoding_of(start, named);
  std::size_t feeds = 0;
  std::size_t returns = 0;
  const auto count_lines = [&](std::string_view piece) {
    feeds += std::ranges::count(piece, '\n');
    if (feeds == 0) returns += std::ranges::count(piece, '\r');
    write(piece);
  };
  if (transcode(bytes, encoding, count_lines)) return;
  const std::size_t line = (feeds > 0 ? feeds : returns) + 1;
  const bool is_marked = start.starts_with(kByteOrderMark) || encoding_of(start, "") != "UTF-8";
  throw Failure(kEncoding, fmt::format("line {} is not {} text", line, encoding), {make_source(path, "", line)},
                is_marked ? "correct the line: the file's byte-order mark says that this is its encoding"
                : where.empty()
                    ? "correct the line, or save the file as UTF-8"
                    : fmt::format("correct the line, save the file as UTF-8, or name its encoding {}, as in "
                                  "`encoding: windows-1252`",
                                  where));
}

std::string decode_text(std::string bytes, const std::string& path, const std::optional<std::string>& named) {
  // ASCII is UTF-8 already, and a dbt manifest may have gigabytes of it.
  if (named.value_or("").empty() && std::ranges::all_of(bytes, [](char c) { return static_cast<signed char>(c) > 0; }))
    return bytes;
  std::istringstream stream(std::move(bytes));
  std::string text;
  decode(stream, path, named.value_or(""), named ? "at the top of headwater.yml" : "",
         [&](std::string_view piece) { text += piece; });
  return text;
}

SourcePtr decode_source(const std::string& path, std::string bytes, const std::optional<std::string>& named) {
  std::string text = decode_text(std::move(bytes), path, named);
  if (text.find('\0') != std::string::npos) {
    throw Failure(kEncoding, path + " is not a text file", {make_source(path, "")}, "save it as UTF-8");
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return make_source(path, std::move(text));
}

}  // namespace hw
