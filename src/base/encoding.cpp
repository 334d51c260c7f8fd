#include "base/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>

namespace hw {

std::optional<std::string> to_utf8(std::string_view bytes, const std::string& encoding) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> owner(handle, iconv_close);
  std::string text;
  char* in = const_cast<char*>(bytes.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): the size follows
  for (std::size_t left = bytes.size(); left > 0;) {
    char block[1U << 16U];
    char* out = block;
    std::size_t room = sizeof block;
    if (iconv(handle, &in, &left, &out, &room) == static_cast<std::size_t>(-1) && errno != E2BIG) return std::nullopt;
    text.append(block, out);
  }
  return text;
}

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    if (auto text = to_utf8(bytes, "UTF-16")) return *text;
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (std::ranges::all_of(bytes, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) return bytes;
  for (const char* encoding : {"UTF-8", "WINDOWS-1252", "ISO-8859-1"}) {
    if (auto text = to_utf8(bytes, encoding)) return *text;
  }
  return bytes;
}

}  // namespace hw
