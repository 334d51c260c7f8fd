#include "connect/csv/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace hw::connect::csv {
namespace {

const Code kLongRow{"HW0506", "a row is too long",
                    "A row of a CSV file may be at most 64 MB. A longer one nearly always comes from a quote that "
                    "is opened and never closed."};

constexpr std::size_t kSmallestBlock = 1U << 13U;
constexpr std::size_t kLargestBlock = 1U << 18U;
constexpr std::size_t kLongestRecord = 64U << 20U;
/// This many line feeds follow the data, so that a search always stops and may read past its goal.
constexpr std::size_t kGuard = 32;

const char* end_of_cell(const char* at, char delimiter) {
#ifdef __SSE2__
  for (;; at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const __m128i breaks =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
    const unsigned found = _mm_movemask_epi8(_mm_or_si128(breaks, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter))));
    if (found != 0) return at + std::countr_zero(found);
  }
#else
  while (*at != delimiter && *at != '\n' && *at != '\r') ++at;
  return at;
#endif
}

const char* after_spaces(const char* at, char delimiter) {
  while (*at == ' ' && delimiter != ' ') ++at;
  return at;
}

}  // namespace

std::string Cell::text() const { return quoted ? replace_all(raw, "\"\"", "\"") : std::string(raw); }

bool Record::is_blank() const { return std::ranges::all_of(cells, &Cell::is_blank); }

RecordReader::RecordReader(const TextFile& file, char delimiter, const Range& range)
    : file_(file), stream_(open_to_read(file)), delimiter_(delimiter), range_(range) {
  range_.end = std::min<std::uint64_t>(range.end, stream_.seekg(0, std::ios::end).tellg());
  range_.begin = std::min(range_.begin, range_.end);
  stream_.seekg(static_cast<std::streamoff>(range_.begin));
}

bool RecordReader::next(Record& record) {
  while (at_ == size_ || !parse(record)) {
    if (range_.begin == range_.end) return false;
    refill();
  }
  return true;
}

/// Returns where the cell ends.
const char* RecordReader::quoted_cell(const char* quote, const char* end, Record& record, std::int64_t& lines) const {
  const char* close = quote + 1;
  for (; close < end && (*close != '"' || close[1] == '"'); close += *close == '"' ? 2 : 1) lines += *close == '\n';
  record.cells.push_back({{quote + 1, close}, true});
  if (close == end) {
    record.quoting = Quoting::NeverClosed;
    return end;
  }
  const char* stop = end_of_cell(close + 1, delimiter_);
  if (stop != close + 1) {
    const auto flaw = after_spaces(close + 1, delimiter_) == stop ? Quoting::SpacesOutside : Quoting::TextAfter;
    record.quoting = std::max(record.quoting, flaw);
  }
  return stop;
}

/// False where the record may go on beyond what has been fetched.
bool RecordReader::parse(Record& record) {
  const char* const start = buffer_.data() + at_;
  const char* const end = buffer_.data() + size_;
  record.cells.clear();
  record.quoting = Quoting::Regular;
  std::int64_t lines = 1;
  const char* at = start;
  for (;; ++at) {
    if (const char* first = after_spaces(at, delimiter_); *first == '"') {
      if (first != at) record.quoting = std::max(record.quoting, Quoting::SpacesOutside);
      at = quoted_cell(first, end, record, lines);
    } else {
      const char* stop = end_of_cell(at, delimiter_);
      record.cells.emplace_back().raw = {at, stop};
      at = stop;
    }
    if (*at != delimiter_) break;
  }
  if (at + 1 >= end && range_.begin < range_.end) return false;
  const bool is_pair = at + 1 < end && at[0] == '\r' && at[1] == '\n';
  record.text = {start, at};
  record.ending = {at, std::min(at + (is_pair ? 2 : 1), end)};
  record.line = range_.line;
  range_.line += file_.is_sheet ? 1 : lines;
  at_ += record.text.size() + record.ending.size();
  return true;
}

void RecordReader::refill() {
  throw_if_interrupted();
  const std::size_t kept = size_ - at_;
  if (kept > kLongestRecord) {
    throw Failure(kLongRow, fmt::format("the row that starts on line {} is longer than 64 MB", range_.line),
                  Place{file_.name, range_.line}.span(), "look on that line for a quote that is never closed");
  }
  // Blocks grow, so that a look at the first rows is cheap and a long row is parsed only a few times.
  const std::size_t block = std::max(kept, std::clamp(size_ * 4, kSmallestBlock, kLargestBlock));
  const auto wanted = static_cast<std::size_t>(std::min<std::uint64_t>(block, range_.end - range_.begin));
  std::memmove(buffer_.data(), buffer_.data() + at_, kept);
  buffer_.resize(std::max(buffer_.size(), kept + wanted + kGuard));
  const auto fetched =
      static_cast<std::size_t>(stream_.read(&buffer_[kept], static_cast<std::streamsize>(wanted)).gcount());
  range_.begin += fetched;
  if (fetched < wanted) range_.end = range_.begin;
  at_ = 0;
  size_ = kept + fetched;
  std::memset(&buffer_[size_], '\n', kGuard);

  // A character that is cut here belongs to a record that is kept, and is checked with the next block.
  std::size_t whole = size_;
  while (range_.begin < range_.end && whole > 0 && static_cast<unsigned char>(buffer_[whole - 1]) >= 0x80) --whole;
  is_utf8_ = is_utf8_ && csv::is_utf8({buffer_.data(), whole});
}

}  // namespace hw::connect::csv
