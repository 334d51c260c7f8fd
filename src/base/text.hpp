#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hw {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Case folding is ASCII only, as in DuckDB's names.
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool iequals(std::string_view a, std::string_view b);
bool contains_name(const std::vector<std::string>& names, std::string_view name);

std::string_view trim(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// `text` between two `quote`s, with each one inside it doubled.
std::string quote(std::string_view text, char quote);

/// "1 row", "1,200 rows".
std::string count_of(std::int64_t count, std::string_view noun);

/// "`a`, `b` and `c`".
std::string quoted_list(const std::vector<std::string>& names);

/// The number of UTF-8 characters.
std::size_t character_count(std::string_view text);

/// The nearest start of a UTF-8 character at or before `at`.
std::size_t character_start(std::string_view text, std::size_t at);

std::optional<std::int64_t> parse_integer(std::string_view text);

/// The candidate that `word` is most likely a typing mistake for, if any is near enough.
std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& candidates);

/// "did you mean `x`?", or `otherwise` where nothing is near.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates,
                         std::string_view otherwise = "");

}  // namespace hw
