#include "base/redact.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cctype>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <vector>

#include "base/credentials.hpp"
#include "base/text.hpp"

namespace hw {
namespace {

/// Hiding a shorter one would mangle every message, and the gaps would give it away.
constexpr std::size_t kShortestSecret = 4;

bool is_word_byte(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// `kept` is what an encoder leaves alone besides letters and digits. With "+" in it, a space becomes one.
std::string url_encoded(std::string_view text, std::string_view kept, bool upper_case) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == ' ' && kept.ends_with('+')) {
      result += '+';
    } else if (is_word_byte(c) || (c != '+' && kept.find(c) != std::string_view::npos)) {
      result += c;
    } else {
      result += upper_case ? fmt::format("%{:02X}", byte) : fmt::format("%{:02x}", byte);
    }
  }
  return result;
}

/// With `ascii`, as Python writes it: every other character is a \u escape too.
std::string json_escaped(std::string_view text, bool ascii) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t\b\f";
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned point = static_cast<unsigned char>(text[i]);
    if (const auto special = kSpecial.find(text[i]); special != std::string_view::npos) {
      result += {'\\', "\"\\nrtbf"[special]};
      continue;
    }
    if (point >= 0x20 && (point < 0x80 || !ascii)) {
      result += text[i];
      continue;
    }
    int more = (point >= 0xC0 ? 1 : 0) + (point >= 0xE0 ? 1 : 0) + (point >= 0xF0 ? 1 : 0);
    if (more > 0) point &= 0x3FU >> more;
    for (; more > 0 && i + 1 < text.size(); --more) point = point << 6 | (text[++i] & 0x3F);
    if (point > 0xFFFF) result += fmt::format("\\u{:04x}", 0xD7C0 + (point >> 10));
    result += fmt::format("\\u{:04x}", point > 0xFFFF ? 0xDC00 + (point & 0x3FF) : point);
  }
  return result;
}

/// `text` as one layer of quoting or encoding may write it.
std::set<std::string> spellings(const std::string& text) {
  const std::string json = json_escaped(text, false);
  const std::string xml = replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  std::set<std::string> result{text,
                               replace_all(text, "'", "''"),
                               replace_all(text, "\"", "\"\""),
                               replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"),
                               json,
                               replace_all(json, "/", "\\/"),
                               json_escaped(text, true),
                               xml,
                               replace_all(replace_all(xml, "\"", "&quot;"), "'", "&apos;")};
  for (const std::string_view kept : {"-.~", "-.~/", "-.~+", "-.~!*'()"}) {
    for (const bool upper_case : {true, false}) result.insert(url_encoded(text, kept, upper_case));
  }
  return result;
}

/// Whether the byte before `i` ends a word, rather than an escape: %20, \n, or a terminal's colour.
bool follows_word(std::string_view text, std::size_t i) {
  if (i == 0 || !is_word_byte(text[i - 1])) return false;
  const auto near = text.substr(i - std::min<std::size_t>(i, 7), std::min<std::size_t>(i, 7));
  const bool colour = near.ends_with('m') && near.find('\x1b') != std::string_view::npos;
  return !colour && (i < 2 || text[i - 2] != '\\') && (i < 3 || text[i - 3] != '%');
}

class KnownSecrets {
 public:
  void add(const std::string& secret) {
    const std::unique_lock lock(mutex_);
    if (secret.size() < kShortestSecret || !secrets_.insert(secret).second) return;
    const bool lower_case = std::ranges::all_of(secret, [](char c) { return c >= 'a' && c <= 'z'; });
    const bool wordlike = secret.size() < 6 || (lower_case && secret.size() <= 10);
    // Two layers, as for a connection string inside a SQL string.
    std::set<std::string> forms;
    for (const auto& once : spellings(secret)) forms.merge(spellings(once));
    for (const auto& form : forms) {
      starts_.set(start_of(form));
      forms_[start_of(form)].push_back({form, wordlike});
    }
  }

  void find(std::string_view text, std::vector<TextRange>& found) const {
    const std::shared_lock lock(mutex_);
    if (forms_.empty()) return;
    for (std::size_t i = 0; i + kShortestSecret <= text.size(); ++i) {
      const auto rest = text.substr(i);
      if (!starts_[start_of(rest)]) continue;
      for (const auto& form : forms_.at(start_of(rest))) {
        if (!rest.starts_with(form.text)) continue;
        const std::size_t end = i + form.text.size();
        const bool in_word = follows_word(text, i) || (end < text.size() && is_word_byte(text[end]));
        if (!form.whole_word || !in_word) found.push_back({i, end});
      }
    }
  }

 private:
  struct Form {
    std::string text;
    bool whole_word = false;
  };

  static std::size_t start_of(std::string_view text) {
    return static_cast<unsigned char>(text[0]) << 8 | static_cast<unsigned char>(text[1]);
  }

  mutable std::shared_mutex mutex_;
  std::set<std::string> secrets_;
  /// Both by the first two bytes, so that one pass finds every form.
  std::bitset<1 << 16> starts_;
  std::map<std::size_t, std::vector<Form>> forms_;
};

KnownSecrets& known_secrets() {
  static KnownSecrets secrets;
  return secrets;
}

}  // namespace

void register_secret(std::string_view value) {
  known_secrets().add(std::string(trim(value)));
  // A key of several lines may be printed one line at a time.
  constexpr std::size_t kShortestLine = 16;
  for (const auto& line : split(value, '\n')) {
    if (trim(line).size() >= kShortestLine) known_secrets().add(std::string(trim(line)));
  }
}

std::string redact(std::string_view text) {
  std::vector<TextRange> hidden = find_credentials(text);
  known_secrets().find(text, hidden);
  std::ranges::sort(hidden);
  std::string result;
  std::size_t copied = 0;
  for (const auto& range : hidden) {
    if (range.begin > copied || copied == 0) result.append(text.substr(copied, range.begin - copied)).append("***");
    copied = std::max(copied, range.end);
  }
  return result.append(text.substr(copied));
}

}  // namespace hw
