#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <fstream>
#include <limits>
#include <optional>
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

/// How fields are set apart.
struct Dialect {
  char delimiter = ',';
  std::optional<char> quote = '"';  ///< doubled where it stands for itself
  std::optional<char> escape;       ///< makes a plain character of itself, a quote, the delimiter or a line break
};

struct Cell {
  std::string_view text;
  std::string_view raw;  ///< in the row: without the quotes around it, but with any escapes
  bool quoted = false;

  [[nodiscard]] bool is_blank() const { return unpadded(text).empty(); }
};

/// In rising order of harm.
enum class Quoting { Regular, SpacesOutside, TextAfter, NeverClosed };

/// One row of a file. Its views last until the next is read.
struct Record {
  std::vector<Cell> cells;
  std::string_view text;
  std::string_view ending;  ///< the line break after it, if any
  std::int64_t line = 0;
  std::int64_t breaks = 0;  ///< line feeds inside its cells
  Quoting quoting = Quoting::Regular;
  std::forward_list<std::string> unescaped;  ///< the text of the cells that have escapes

  [[nodiscard]] bool is_blank() const;
};

/// A part of a file that starts where a record does.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();
  std::int64_t line = 1;
};

/// Splits a file into records, as RFC 4180 does but with any line break, holding one block at a time.
///
/// DuckDB loads the rows. This looks at them first, because DuckDB's reader cannot say what the rules here need: the
/// line that a row is on, whether a field was quoted, or whether it was missing rather than empty. It also refuses
/// mixed line breaks, unless it is told to let malformed quotes pass as well.
class RecordReader {
 public:
  RecordReader(const TextFile& file, const Dialect& dialect, const Range& range);

  /// False after the last. Throws a Failure for a record over 64 MB.
  bool next(Record& record);
  /// What has not been read yet.
  [[nodiscard]] Range rest() const { return {range_.begin - (size_ - at_), range_.end, range_.line}; }

 private:
  bool parse(Record& record);
  const char* add_cell(const char* at, const char* end, Record& record) const;
  void refill();

  const TextFile& file_;
  std::ifstream stream_;
  Dialect dialect_;
  std::array<std::uint8_t, 256> stops_{};  ///< by character, whether it matters outside quotes and inside
  Range range_;                            ///< `begin` is the next byte to fetch
  std::string buffer_;
  std::size_t at_ = 0;
  std::size_t size_ = 0;
};

}  // namespace hw::connect::csv
