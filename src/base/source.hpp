#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace hw {

/// A user's file, as UTF-8.
struct SourceFile {
  std::string path;  ///< relative to the project's folder
  std::string text;
  std::size_t first_line = 1;  ///< of `text`, where that is a part of a file too large to hold
};
using SourcePtr = std::shared_ptr<const SourceFile>;

SourcePtr make_source(std::string path, std::string text, std::size_t first_line = 1);

/// Both count from 1, and the column counts characters.
struct Position {
  std::size_t line = 1;
  std::size_t column = 1;
};

/// A range of bytes in a file. Without a file it points nowhere.
struct Span {
  SourcePtr file;
  std::size_t offset = 0;
  std::size_t length = 0;

  [[nodiscard]] Position position() const;
  [[nodiscard]] std::string_view text() const;
  /// The whole line that the span starts on, without its line break.
  [[nodiscard]] std::string_view line() const;
  /// "models/a/b.sql:3:8", or nothing without a file.
  [[nodiscard]] std::string str() const;
};

/// A value with the place where the user wrote it.
template <class T>
struct Located {
  T value;
  Span span;
};

}  // namespace hw
