#include <fmt/core.h>

#include <cctype>

#include "base/diagnostic.hpp"
#include "base/text.hpp"
#include "types/type.hpp"

namespace hw {
namespace {

const Code kBadType{"HW0300", "a type is malformed or unknown",
                    "Types are written as in DuckDB: BIGINT, DECIMAL(18,2), VARCHAR(40), TIMESTAMPTZ, INTEGER[], "
                    "STRUCT(city VARCHAR, zip INTEGER), MAP(VARCHAR, DOUBLE). They nest at most 100 deep."};

constexpr int kDeepest = 100;

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : whole_(text), rest_(trim(text)) {}

  Type whole() {
    Type result = type(0);
    if (!rest_.empty()) fail(fmt::format("`{}` is left over", rest_));
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view why, std::string help = "") const {
    throw Failure(kBadType, fmt::format("`{}` is not a type: {}", trim(whole_).substr(0, 200), why), {},
                  help.empty() ? "write it as in DuckDB, such as BIGINT, DECIMAL(18,2) or VARCHAR[]" : std::move(help));
  }

  bool take(char symbol) {
    if (!rest_.starts_with(symbol)) return false;
    rest_ = trim(rest_.substr(1));
    return true;
  }

  void expect(char symbol) {
    if (!take(symbol)) fail(fmt::format("`{}` is missing", symbol));
  }

  std::string quoted(char mark) {
    if (!rest_.starts_with(mark)) fail(fmt::format("`{}` is missing", mark));
    std::string text;
    for (std::size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == mark) {
        ++i;
        if (i == rest_.size() || rest_[i] != mark) {
          rest_ = trim(rest_.substr(i));
          return text;
        }
      }
      text += rest_[i];
    }
    fail("a quote is left open");
  }

  std::string word() {
    if (rest_.starts_with('"')) return quoted('"');
    std::size_t size = 0;
    for (; size < rest_.size(); ++size) {
      const auto c = static_cast<unsigned char>(rest_[size]);
      if (std::isalnum(c) == 0 && c != '_' && c < 0x80) break;
    }
    std::string text(rest_.substr(0, size));
    rest_ = trim(rest_.substr(size));
    return text;
  }

  bool take_words(std::string_view words) {
    const auto start = rest_;
    for (const auto& expected : split(words, ' ')) {
      if (!iequals(word(), expected)) {
        rest_ = start;
        return false;
      }
    }
    return true;
  }

  int number(int least, int most) {
    const auto value = parse_integer(word());
    if (!value || *value < least || *value > most) fail(fmt::format("a number from {} to {} is needed", least, most));
    return static_cast<int>(*value);
  }

  void members(Type& result, int depth) {
    expect('(');
    do {
      if (result.id == TypeId::Enum) {
        result.values.push_back(quoted('\''));
        continue;
      }
      std::string name = result.id == TypeId::Map ? (result.fields.empty() ? "key" : "value") : word();
      if (name.empty()) fail("a field has no name");
      result.fields.push_back({std::move(name), type(depth + 1)});
    } while (take(','));
    expect(')');
    if (result.id == TypeId::Map && result.fields.size() != 2) fail("a MAP takes a key type and a value type");
  }

  /// What follows the name in parentheses, once `(` has been read.
  void arguments(Type& result) {
    if (result.id == TypeId::Decimal) {
      result.width = number(1, 38);
      result.scale = take(',') ? number(0, result.width) : 0;
    } else if (result.id == TypeId::Varchar) {
      result.width = number(1, 1 << 30);
    } else if (result.id == TypeId::Geometry) {
      result.detail = quoted('\'');
    } else if (result.id == TypeId::Timestamp) {
      const int digits = number(0, 9);
      if (digits <= 3) result.id = digits == 0 ? TypeId::TimestampS : TypeId::TimestampMs;
      if (digits > 6) result.id = TypeId::TimestampNs;
    } else {
      fail(to_string(result) + " takes nothing in parentheses");
    }
    expect(')');
  }

  Type element(int depth) {
    std::string name = word();
    if (name.empty()) fail("a type's name is missing");
    for (const char* tail : {"precision", "varying", "with time zone", "without time zone"}) {
      if (take_words(tail)) name += std::string(" ") + tail;
    }
    const auto id = type_id_named(name);
    if (!id) fail(fmt::format("`{}` is unknown", name), did_you_mean(name, type_names()));
    if (id == TypeId::List || id == TypeId::Array) fail("a list is written as its element's type and []");
    Type result = id == TypeId::Decimal ? decimal_type(18, 3) : Type{*id};
    if (is_nested(*id) || id == TypeId::Enum) {
      members(result, depth);
    } else if (take('(')) {
      arguments(result);
    }
    if (id == TypeId::Varchar && take_words("collate")) result.detail = word();
    return result;
  }

  Type type(int depth) {
    if (depth > kDeepest) fail("it nests too deeply");
    Type result = element(depth);
    while (take('[')) {
      if (++depth > kDeepest) fail("it nests too deeply");
      result = list_type(std::move(result));
      if (take(']')) continue;
      result.id = TypeId::Array;
      result.width = number(1, 100000);
      expect(']');
    }
    return result;
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Type parse_type(std::string_view text) { return TypeParser(text).whole(); }

}  // namespace hw
