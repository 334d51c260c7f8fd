#include "connect/csv/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/interrupt.hpp"

namespace hw::connect::csv {
namespace {

const Code kLongRow{"HW0506", "a row is too long",
                    "A row of a CSV file may be at most 64 MB. A longer one nearly always comes from a quote that "
                    "is opened and never closed."};

constexpr std::size_t kSmallestBlock = 1U << 13U;
constexpr std::size_t kLargestBlock = 1U << 18U;
constexpr std::size_t kLongestRecord = 64U << 20U;
constexpr std::uint8_t kOutsideQuotes = 1;
constexpr std::uint8_t kInsideQuotes = 2;

}  // namespace

bool Record::is_blank() const { return std::ranges::all_of(cells, &Cell::is_blank); }

RecordReader::RecordReader(const TextFile& file, const Dialect& dialect, const Range& range)
    : file_(file), stream_(open_to_read(file)), dialect_(dialect), range_(range) {
  stops_['\r'] = stops_[static_cast<unsigned char>(dialect.delimiter)] = kOutsideQuotes;
  stops_['\n'] = stops_[static_cast<unsigned char>(dialect.escape.value_or('\n'))] = kOutsideQuotes | kInsideQuotes;
  if (dialect.quote) stops_[static_cast<unsigned char>(*dialect.quote)] = kInsideQuotes;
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

/// Returns where the cell ends. A line feed follows the data, so every search stops.
const char* RecordReader::add_cell(const char* at, const char* end, Record& record) const {
  const auto& [delimiter, quote, escape] = dialect_;
  const auto after_spaces = [this](const char* from) {
    while (*from == ' ' && dialect_.delimiter != ' ') ++from;
    return from;
  };
  const char* const first = after_spaces(at);
  const bool quoted = *first == quote;
  const char* const begin = quoted ? first + 1 : at;
  const char* stop = begin;
  const char* copied = begin;
  for (const auto where = quoted ? kInsideQuotes : kOutsideQuotes;; ++stop) {
    while ((stops_[static_cast<unsigned char>(*stop)] & where) == 0) ++stop;
    if (stop == end) break;
    const bool escapes =
        *stop == escape ? stops_[static_cast<unsigned char>(stop[1])] != 0 : *stop == quote && stop[1] == quote;
    if (escapes && stop + 1 < end) {
      (copied == begin ? record.unescaped.emplace_front() : record.unescaped.front()).append(copied, stop);
      copied = ++stop;
    } else if (quoted ? *stop == quote : *stop != escape) {
      break;
    }
    record.breaks += *stop == '\n' ? 1 : 0;
  }
  Cell& cell = record.cells.emplace_back(Cell{{begin, stop}, {begin, stop}, quoted});
  if (copied != begin) cell.text = record.unescaped.front().append(copied, stop);
  if (!quoted) return stop;

  const char* const next = stop == end ? end : after_spaces(stop + 1);
  auto flaw = first == at && next == stop + 1 ? Quoting::Regular : Quoting::SpacesOutside;
  if (*next != delimiter && *next != '\n' && *next != '\r') flaw = Quoting::TextAfter;
  record.quoting = std::max(record.quoting, stop == end ? Quoting::NeverClosed : flaw);
  return std::find_if(next, end, [this](char c) { return c == dialect_.delimiter || c == '\n' || c == '\r'; });
}

/// False where the record may go on beyond what has been fetched.
bool RecordReader::parse(Record& record) {
  const char* const start = buffer_.data() + at_;
  const char* const end = buffer_.data() + size_;
  record.cells.clear();
  record.unescaped.clear();
  record.quoting = Quoting::Regular;
  record.breaks = 0;
  const char* at = add_cell(start, end, record);
  while (*at == dialect_.delimiter) at = add_cell(at + 1, end, record);
  if (at + 1 >= end && range_.begin < range_.end) return false;
  const bool is_pair = at + 1 < end && at[0] == '\r' && at[1] == '\n';
  record.text = {start, at};
  record.ending = {at, std::min(at + (is_pair ? 2 : 1), end)};
  record.line = range_.line;
  range_.line += file_.is_sheet ? 1 : 1 + record.breaks;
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
  buffer_.resize(std::max(buffer_.size(), kept + wanted + 1));
  const auto fetched =
      static_cast<std::size_t>(stream_.read(&buffer_[kept], static_cast<std::streamsize>(wanted)).gcount());
  range_.begin += fetched;
  if (fetched < wanted) range_.end = range_.begin;
  at_ = 0;
  size_ = kept + fetched;
  buffer_[size_] = '\n';
}

}  // namespace hw::connect::csv
