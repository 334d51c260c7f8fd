#include "connect/files/json_text.hpp"

#include <algorithm>
#include <optional>

#include "base/encoding.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "types/type.hpp"

namespace hw::connect::files {
namespace {

constexpr std::size_t kLongestNumber = 1000;

/// Finds the numbers in JSON that arrives piece by piece.
class NumberQuoter {
 public:
  void feed(std::string_view piece, std::string& out) {
    for (const char c : piece) {
      const bool in_number =
          is_digit(c) || c == '-' || (!number_.empty() && (c == '.' || c == '+' || c == 'e' || c == 'E'));
      if (!in_text_ && in_number && number_.size() < kLongestNumber) {
        number_ += c;
        continue;
      }
      finish(out);
      out += c;
      if (c == '"' && !escaped_) in_text_ = !in_text_;
      escaped_ = in_text_ && c == '\\' && !escaped_;
    }
  }

  void finish(std::string& out) {
    if (number_.empty()) return;
    // DuckDB keeps the digits of a whole number, however long.
    const bool is_long = number_.size() > kDigitsOfDouble && number_.find_first_of(".eE") != std::string::npos;
    out += is_long ? '"' + number_ + '"' : number_;
    has_quoted = has_quoted || is_long;
    number_.clear();
  }

  bool has_quoted = false;

 private:
  std::string number_;
  bool in_text_ = false;
  bool escaped_ = false;
};

}  // namespace

csv::TextFile readable_json(const csv::TextFile& file, bool keep_digits, csv::Scratch& scratch) {
  auto stream = csv::open_to_read(file);
  std::string block(kByteOrderMark.size(), '\0');
  const bool has_mark = stream.read(block.data(), std::ssize(block)) && block == kByteOrderMark;
  if (!has_mark && !keep_digits) return file;
  stream.clear();
  stream.seekg(has_mark ? std::ssize(kByteOrderMark) : 0);

  csv::FileWriter writer(scratch.new_file());
  NumberQuoter quoter;
  std::string out;
  for (block.resize(1U << 16U); stream.read(block.data(), std::ssize(block)).gcount() > 0; out.clear()) {
    throw_if_interrupted();
    const std::string_view piece(block.data(), stream.gcount());
    if (keep_digits) quoter.feed(piece, out);
    writer.write(keep_digits ? out : piece);
  }
  quoter.finish(out);
  writer.write(out);
  const auto copy = writer.finish();
  if (has_mark || quoter.has_quoted) return {file.name, copy};
  fs::remove(copy);
  return file;
}

std::optional<std::int64_t> line_deeper_than(const csv::TextFile& file, int levels) {
  auto stream = csv::open_to_read(file);
  std::int64_t line = 1;
  std::int64_t depth = 0;
  bool in_text = false;
  bool escaped = false;
  for (std::string block(1U << 16U, '\0'); stream.read(block.data(), std::ssize(block)).gcount() > 0;) {
    throw_if_interrupted();
    for (const char c : std::string_view(block.data(), stream.gcount())) {
      if (in_text) {
        in_text = escaped || c != '"';
        escaped = !escaped && c == '\\';
      } else if (c == '[' || c == '{') {
        if (++depth > levels) return line;
      } else {
        in_text = c == '"';
        depth -= static_cast<int>(c == ']' || c == '}');
        line += static_cast<int>(c == '\n');
      }
    }
  }
  return std::nullopt;
}

}  // namespace hw::connect::files
