#include "lsp/positions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace hw::lsp {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

bool ends_line(std::string_view text, std::size_t at) {
  return text[at] == '\n' || (text[at] == '\r' && (at + 1 == text.size() || text[at + 1] != '\n'));
}

}  // namespace

std::size_t Positions::width(char byte) const {
  if (units == Units::Utf8) return 1;
  if (continues_character(byte)) return 0;
  return units == Units::Utf16 && static_cast<unsigned char>(byte) >= 0xF0U ? 2 : 1;
}

std::size_t Positions::offset(std::string_view text, const Json& position) const {
  std::size_t at = 0;
  for (auto line = position.at("line").get<std::int64_t>(); line > 0 && at < text.size(); ++at)
    line -= ends_line(text, at) ? 1 : 0;
  for (auto left = position.at("character").get<std::int64_t>(); at < text.size(); ++at) {
    if (text[at] == '\n' || text[at] == '\r' || (left <= 0 && !continues_character(text[at]))) break;
    left -= static_cast<std::int64_t>(width(text[at]));
  }
  return at;
}

Json Positions::range(const Span& span) const {
  const std::string_view text = span.file->text;
  std::size_t line = span.file->first_line - 1;
  std::size_t character = 0;
  std::size_t at = 0;
  const auto position = [&](std::size_t offset) {
    for (; at < std::min(offset, text.size()); ++at) {
      line += ends_line(text, at) ? 1 : 0;
      character = ends_line(text, at) ? 0 : character + width(text[at]);
    }
    return Json{{"line", line}, {"character", character}};
  };
  return {{"start", position(span.offset)}, {"end", position(span.offset + span.length)}};
}

std::optional<std::string> Positions::path(const std::string& uri) {
  const auto file = file_of_uri(uri);
  if (!file || root_.empty()) return std::nullopt;
  for (auto folder = *file; folder.has_relative_path(); folder = folder.parent_path()) {
    if (std::error_code ignored; !std::filesystem::equivalent(folder, root_, ignored)) continue;
    spelled_root_ = folder;
    return file->lexically_relative(folder).string();
  }
  return std::nullopt;
}

std::string Positions::uri(const std::string& path) const { return uri_of_file(spelled_root_ / path); }

std::optional<std::filesystem::path> file_of_uri(std::string_view uri) {
  if (!uri.starts_with("file:")) return std::nullopt;
  uri.remove_prefix(uri.starts_with("file://") ? std::min(uri.find('/', 7), uri.size()) : 5);
  std::string path;
  for (std::size_t i = 0; i < uri.size(); ++i) {
    unsigned byte = static_cast<unsigned char>(uri[i]);
    if (uri[i] == '%' && i + 2 < uri.size()) {
      std::from_chars(uri.data() + i + 1, uri.data() + i + 3, byte, 16);
      i += 2;
    }
    path += static_cast<char>(byte);
  }
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return std::filesystem::path(path).lexically_normal();
}

std::string uri_of_file(const std::filesystem::path& file) {
  std::string uri = "file://";
  for (const char c : file.string()) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        (byte < 0x80U && std::isalnum(byte) != 0) || std::string_view("/-._~").find(c) != std::string::npos;
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

}  // namespace hw::lsp
