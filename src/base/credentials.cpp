#include "base/credentials.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <initializer_list>
#include <string>

#include "base/text.hpp"

namespace hw {
namespace {

/// How far the scanner looks from any one place without moving on, which keeps it linear.
constexpr std::size_t kLongestKey = 64;
constexpr std::size_t kLongestLookahead = 512;

/// A Likely key, such as `token`, is also an ordinary name for a column.
enum class Key { Ordinary, Likely, Certain };

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_quote(char c) { return c == '\'' || c == '"'; }

bool is_any(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return iequals(word, other); });
}

Key classify(std::string_view word) {
  if (word.size() < 3) return Key::Ordinary;
  std::string key = lower(word);
  std::erase_if(key, [](char c) { return !is_alphanumeric(c); });
  for (const char* ending : {"password", "passwd", "passphrase", "secret", "secretkey", "accesskey", "accesskeyid",
                             "accountkey", "privatekey", "apikey", "sessiontoken", "securitytoken", "accesstoken",
                             "refreshtoken", "bearertoken", "sharedaccesssignature"}) {
    if (key.ends_with(ending)) return Key::Certain;
  }
  if (key == "pwd") return Key::Certain;
  const bool likely = key == "sig" || key.ends_with("token") || key.ends_with("signature") ||
                      key.ends_with("credential") || key.ends_with("authorization");
  return likely ? Key::Likely : Key::Ordinary;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::vector<TextRange> scan() && {
    static constexpr auto kMarks = [] {
      std::array<bool, 256> marks{};
      for (const char c : std::string_view(":='<ABb-")) marks[static_cast<unsigned char>(c)] = true;
      return marks;
    }();
    for (std::size_t i = 0; i < text_.size(); i = std::max(i + 1, resume_)) {
      if (kMarks[static_cast<unsigned char>(text_[i])]) look_at(i);
    }
    return std::move(found_);
  }

 private:
  void look_at(std::size_t i) {
    // clang-format off
    switch (text_[i]) {
      case ':': return has(i, "://") ? url(i + 3) : colon_pair(i);
      case '=': return equals_pair(i);
      case '\'': return sql_option(i);
      case '<': return xml_element(i + 1);
      case 'A': return aws_key_id(i);
      case '-': return private_key(i);
      default: return bearer(i);
    }
    // clang-format on
  }

  /// NUL outside the text, before it too.
  [[nodiscard]] char at(std::size_t i) const { return i < text_.size() ? text_[i] : '\0'; }
  [[nodiscard]] bool has(std::size_t i, std::string_view part) const {
    return i <= text_.size() && text_.substr(i).starts_with(part);
  }
  [[nodiscard]] std::string_view between(std::size_t begin, std::size_t end) const {
    return text_.substr(begin, end - begin);
  }
  [[nodiscard]] std::size_t until(std::size_t i, std::string_view stops,
                                  std::size_t most = std::string_view::npos) const {
    const auto rest = text_.substr(std::min(i, text_.size()), most);
    return std::min(i, text_.size()) + std::min(rest.find_first_of(stops), rest.size());
  }
  [[nodiscard]] std::size_t after_spaces(std::size_t i) const {
    while (at(i) == ' ') ++i;
    return i;
  }
  [[nodiscard]] std::size_t before_spaces(std::size_t i) const {
    while (at(i - 1) == ' ') --i;
    return i;
  }
  [[nodiscard]] std::string_view word_before(std::size_t end) const {
    std::size_t begin = end;
    for (char c = 0; end - begin < kLongestKey; --begin) {
      c = at(begin - 1);
      if (!is_alphanumeric(c) && c != '_' && c != '-' && c != '.') break;
    }
    return between(begin, end);
  }

  /// `${NAME}` and `$name` only stand for a secret, and the reader needs to see which.
  void hide(std::size_t begin, std::size_t end) {
    const auto value = between(begin, end);
    const bool placeholder = value.starts_with("${") && value.find(":-") == std::string_view::npos;
    if (!value.empty() && !placeholder) found_.push_back({begin, end});
    resume_ = end + 1;
  }

  /// The number of bytes of the quote at `i`, which may itself be escaped or doubled by an outer string. 0 for none.
  [[nodiscard]] std::size_t quote_size(std::size_t i) const {
    if (has(i, "''") && is_alphanumeric(at(i + 2))) return 2;
    if (is_quote(at(i))) return 1;
    return at(i) == '\\' && is_quote(at(i + 1)) ? 2 : 0;
  }

  /// A string that is left open runs to the end of its line.
  void hide_quoted(std::size_t open) {
    const auto quote = text_.substr(open, quote_size(open));
    const std::size_t begin = open + quote.size();
    std::size_t end = begin;
    while (end < text_.size() && at(end) != '\n') {
      if (has(end, quote) && !has(end + quote.size(), quote)) break;
      end += has(end, quote) ? 2 * quote.size() : (at(end) == '\\' ? 2 : 1);
    }
    hide(begin, std::min(end, text_.size()));
  }

  /// scheme://user:password@host
  void url(std::size_t begin) {
    auto address = between(begin, until(begin, " \t\r\n\"<>`", kLongestLookahead));
    address = address.substr(0, address.find("://"));
    const std::size_t colon = address.find_first_of(":/");
    if (colon == std::string_view::npos || address[colon] == '/' || address.starts_with('[')) return;
    const std::size_t first_at = address.find('@', colon);
    if (first_at == std::string_view::npos) return;
    const std::size_t after_port = address.find_first_not_of("0123456789", colon + 1);
    if (after_port > colon + 1 && (address[after_port] == '/' || address[after_port] == '?')) return;
    hide(begin + colon + 1, begin + address.rfind('@', address.find_first_of("/?,'", first_at)));
  }

  /// Whether the word that starts at `i` begins a condition in SQL, as in `where password=other`.
  [[nodiscard]] bool starts_condition(std::size_t i) const {
    while (at(i - 1) == ' ' || at(i - 1) == '(' || at(i - 1) == '\n' || at(i - 1) == '\t') --i;
    return is_any(word_before(i), {"where", "and", "or", "not", "on", "when", "having", "qualify", "select", "if"});
  }

  /// password=x in a connection string or a URL's query, and password = 'x'.
  void equals_pair(std::size_t equals) {
    const std::size_t key_end = before_spaces(equals);
    const auto word = word_before(key_end);
    const Key key = classify(word);
    if (key == Key::Ordinary) return;
    const std::size_t key_begin = key_end - word.size();
    const std::size_t value = after_spaces(equals + 1);
    if (key_end != equals || value != equals + 1 || starts_condition(key_begin)) {
      if (key == Key::Certain && at(value) == '\'') hide_quoted(value);
      return;
    }
    if (quote_size(value) > 0) return hide_quoted(value);
    if (at(value) == '{') return hide(value + 1, until(value, "}\n\""));
    const char lead = at(key_begin - 1);
    std::size_t end = until(value, lead == '?' || lead == '&' ? " \t\r\n\"'<&" : " \t\r\n\";");
    // What closes the text around the pair is not part of the value.
    while (end > value && std::string_view("\\'`),").find(at(end - 1)) != std::string_view::npos) --end;
    hide(value, end);
  }

  /// "password": "x" in JSON, password: x in YAML, and Authorization: x in HTTP.
  void colon_pair(std::size_t colon) {
    if (at(colon + 1) == ':' || at(colon - 1) == ':') return;
    std::size_t key_end = before_spaces(colon);
    const bool quoted_key = is_quote(at(key_end - 1));
    if (quoted_key) key_end -= at(key_end - 2) == '\\' ? 2 : 1;
    const auto word = word_before(key_end);
    const Key key = classify(word);
    if (key == Key::Ordinary) return;
    const std::size_t value = after_spaces(colon + 1);
    const bool header = word.starts_with("x-") || word.starts_with("X-") || lower(word).ends_with("authorization");
    if (quote_size(value) > 0) {
      if (quoted_key || header || key == Key::Certain) hide_quoted(value);
    } else if (!quoted_key && header) {
      const std::size_t scheme_end = until(value, " \r\n\"'\\<");
      const bool has_scheme = is_any(between(value, scheme_end), {"bearer", "basic", "digest", "token", "aws",
                                                                  "sharedkey", "aws4-hmac-sha256", "negotiate"});
      const std::size_t begin = has_scheme ? after_spaces(scheme_end) : value;
      if (has_scheme || looks_random(between(value, scheme_end))) hide(begin, until(begin, "\r\n\"'\\<"));
    } else if (!quoted_key && key == Key::Certain) {
      yaml_value(key_end - word.size(), value);
    }
  }

  /// Only a single word that ends its entry: not a sentence, and not a column's type.
  void yaml_value(std::size_t key_begin, std::size_t value) {
    if (is_alphanumeric(at(before_spaces(key_begin) - 1))) return;
    const std::size_t end = until(value, " \t\r\n,}\"\\", kLongestLookahead);
    const auto word = between(value, end);
    if (is_alphanumeric(at(after_spaces(end))) || word.starts_with('{')) return;
    if (is_any(word.substr(0, word.find('(')), {"varchar", "text", "string", "blob", "boolean", "integer", "bigint"}))
      return;
    hide(value, end);
  }

  /// PASSWORD 'x' and SECRET 'x', as CREATE SECRET and CREATE USER write them.
  void sql_option(std::size_t quote) {
    if (at(quote - 1) != ' ' || at(quote + 1) == ' ') return;
    const auto word = word_before(quote - 1);
    const bool identified = iequals(word, "by") && iequals(word_before(before_spaces(quote - 3)), "identified");
    if (identified || word == "KEY_ID" || word == "TOKEN" || classify(word) == Key::Certain) hide_quoted(quote);
  }

  void xml_element(std::size_t name_begin) {
    const std::size_t name_end = until(name_begin, "<> ", kLongestKey);
    if (at(name_end) != '>' || at(name_begin) == '/') return;
    const auto name = between(name_begin, name_end);
    if (name == "AuthenticationErrorDetail") return azure_detail(name_end + 1);
    // An element is in PascalCase, which a usage line's <password> is not.
    if (!is_upper(at(name_begin)) || std::ranges::all_of(name, is_upper)) return;
    if (classify(name) != Key::Ordinary || name.starts_with("Token-") || name.starts_with("StringToSign") ||
        name.starts_with("CanonicalRequest") ||
        is_any(name, {"SignatureProvided", "HeaderValue", "QueryParameterValue", "ArgumentValue"})) {
      hide(name_end + 1, until(name_end, "<"));
    }
  }

  /// Azure explains in prose, with the signature in quotes and the string that it signed at the end.
  void azure_detail(std::size_t begin) {
    const std::size_t end = until(begin, "<");
    const auto detail = between(begin, end);
    const std::size_t open = detail.find('\'');
    const std::size_t close = open == std::string_view::npos ? open : detail.find('\'', open + 1);
    if (close != std::string_view::npos) hide(begin + open + 1, begin + close);
    for (const std::string_view lead : {"string to sign: ", "String to sign used was "}) {
      const std::size_t found = detail.find(lead);
      if (found != std::string_view::npos) hide(begin + found + lead.size(), end);
    }
  }

  static bool looks_random(std::string_view word) {
    return word.size() >= 20 ||
           (word.size() >= 6 && !std::ranges::all_of(word, [](char c) { return c >= 'a' && c <= 'z'; }));
  }

  void bearer(std::size_t i) {
    if (!has(i + 1, "earer ") || is_alphanumeric(at(i - 1)) || at(i - 1) == '_') return;
    const std::size_t begin = i + 7;
    std::size_t end = begin;
    while (is_alphanumeric(at(end)) || std::string_view("-._~+/=").find(at(end)) != std::string_view::npos) ++end;
    while (end > begin && at(end - 1) == '.') --end;
    if (looks_random(between(begin, end))) hide(begin, end);
  }

  void aws_key_id(std::size_t i) {
    constexpr std::size_t kSize = 20;
    if (!has(i, "AKIA") && !has(i, "ASIA")) return;
    const auto id = text_.substr(i, kSize);
    if (id.size() == kSize && !is_alphanumeric(at(i - 1)) && !is_alphanumeric(at(i + kSize)) &&
        std::ranges::all_of(id, [](char c) { return is_upper(c) || is_digit(c); })) {
      hide(i, i + kSize);
    }
  }

  void private_key(std::size_t i) {
    if (!has(i, "-----BEGIN ")) return;
    const std::size_t label_end = until(i + 5, "-", kLongestKey);
    if (!between(i, label_end).ends_with("PRIVATE KEY") || !has(label_end, "-----")) return;
    hide(label_end + 5, until(label_end + 5, "-\""));
  }

  std::string_view text_;
  std::vector<TextRange> found_;
  std::size_t resume_ = 0;
};

}  // namespace

std::vector<TextRange> find_credentials(std::string_view text) { return Scanner(text).scan(); }

bool names_credential(std::string_view key) { return classify(key) != Key::Ordinary; }

}  // namespace hw
