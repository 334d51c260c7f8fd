#pragma once

#include <cstdint>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "connect/csv/text_file.hpp"

namespace hw::connect::csv {

/// Like `trim`, for spaces and tabs alone, and quick enough to call for every field.
inline std::string_view unpadded(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

struct Cell {
  std::string_view raw;  ///< without the quotes around it, but with those inside still doubled
  bool quoted = false;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_blank() const { return unpadded(raw).empty(); }
};

/// In rising order of harm.
enum class Quoting { Regular, SpacesOutside, TextAfter, NeverClosed };

/// One row of a file. Its views last until the next is read.
struct Record {
  std::vector<Cell> cells;
  std::string_view text;
  std::string_view ending;  ///< the line break after it, if any
  std::int64_t line = 0;
  Quoting quoting = Quoting::Regular;

  [[nodiscard]] bool is_blank() const;
};

/// A part of a file that starts where a record does.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();
  std::int64_t line = 1;
};

/// Splits a file into records, as RFC 4180 does but with any line break, holding one block at a time.
class RecordReader {
 public:
  RecordReader(const TextFile& file, char delimiter, const Range& range);

  /// False after the last. Throws a Failure for a record over 64 MB.
  bool next(Record& record);
  /// What has not been read yet.
  [[nodiscard]] Range rest() const { return {range_.begin - (size_ - at_), range_.end, range_.line}; }
  /// Whether everything so far, and perhaps a little more, was UTF-8.
  [[nodiscard]] bool is_utf8() const { return is_utf8_; }

 private:
  bool parse(Record& record);
  const char* quoted_cell(const char* quote, const char* end, Record& record, std::int64_t& lines) const;
  void refill();

  const TextFile& file_;
  std::ifstream stream_;
  char delimiter_;
  Range range_;  ///< `begin` is the next byte to fetch
  std::string buffer_;
  std::size_t at_ = 0;
  std::size_t size_ = 0;
  bool is_utf8_ = true;
};

}  // namespace hw::connect::csv
