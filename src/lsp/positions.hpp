#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/source.hpp"
#include "live/rpc.hpp"

namespace hw::lsp {

using live::Json;

/// What a position's `character` counts.
enum class Units { Utf8, Utf16, Utf32 };

/// Turns offsets and paths into the client's positions and URIs, and back.
class Positions {
 public:
  Units units = Units::Utf16;

  /// A position past the end of its line, or of the text, means that end.
  [[nodiscard]] std::size_t offset(std::string_view text, const Json& position) const;
  [[nodiscard]] Json range(const Span& span) const;
  [[nodiscard]] Json location(const Span& span) const {
    return {{"uri", uri(span.file->path)}, {"range", range(span)}};
  }
  [[nodiscard]] Json edit(const Span& span, const std::string& text) const {
    return {{"range", range(span)}, {"newText", text}};
  }

  void set_root(const std::filesystem::path& root) { root_ = spelled_root_ = root; }
  /// Nothing for what is outside the project. A client may reach the project through a link, and is answered in kind.
  std::optional<std::string> path(const std::string& uri);
  [[nodiscard]] std::string uri(const std::string& path) const;

 private:
  [[nodiscard]] std::size_t width(char byte) const;

  std::filesystem::path root_;
  std::filesystem::path spelled_root_;
};

std::optional<std::filesystem::path> file_of_uri(std::string_view uri);
std::string uri_of_file(const std::filesystem::path& file);

}  // namespace hw::lsp
