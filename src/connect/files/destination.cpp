#include "connect/files/destination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "connect/files/storage.hpp"

namespace hw::connect::files {
namespace {

const Code kDestination{"HW0528", "files cannot be written as a sink asks",
                        "A sink's path names a file where it has an extension, and otherwise a folder. A file is "
                        "replaced whole. An append adds a file for each delivery, and partitions are folders, so both "
                        "need a folder. A merge reads the files back, which only Parquet allows exactly."};

struct Token {
  std::string_view text;
  std::string_view directive;
  std::size_t digits;
};

constexpr Token kTokens[] = {{"{yyyy}", "%Y", 4}, {"{MM}", "%m", 2}, {"{dd}", "%d", 2}, {"{HH}", "%H", 2}};
constexpr std::string_view kPartPrefix = "part-";

bool has(const std::string& pattern, const Token& token) { return pattern.find(token.text) != std::string::npos; }

/// Removes from the start of `path` what `pattern` gives for some period.
bool take_match(std::string_view& path, std::string_view pattern) {
  while (!pattern.empty()) {
    const Token* token = std::ranges::find_if(kTokens, [&](const Token& t) { return pattern.starts_with(t.text); });
    const bool is_token = token != std::end(kTokens);
    const std::size_t size = is_token ? token->digits : 1;
    if (path.size() < size) return false;
    if (is_token ? !std::ranges::all_of(path.substr(0, size), is_digit) : path.front() != pattern.front()) return false;
    path.remove_prefix(size);
    pattern.remove_prefix(is_token ? token->text.size() : 1);
  }
  return true;
}

bool is_part_name(std::string_view name) {
  if (!name.starts_with(kPartPrefix) || !format_of(name)) return false;
  const auto id = name.substr(kPartPrefix.size(), name.find('.') - kPartPrefix.size());
  return !id.empty() && id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

Destination::Destination(const project::SinkSpec& sink) : pattern_(inside_root(sink.entity)) {
  const auto named = sink.entity.ends_with('/') ? std::nullopt : format_of(pattern_);
  format_ = sink.format ? format_named(*sink.format) : named.value_or(Format::Parquet);
  if (named && named != format_) {
    throw Failure(kDestination, fmt::format("`{}` is not the name of a {} file", sink.entity, to_string(format_)), {},
                  "remove `format=`, or change the extension");
  }
  extension_ = sink.entity.ends_with('/') ? "" : extension_of(pattern_);
  names_file_ = named || (sink.format && !extension_.empty());
  if (!names_file_ && !extension_.empty()) {
    throw Failure(kDestination, fmt::format("`{}` does not tell a format", sink.entity), {},
                  "end it in .parquet, .csv, .json, .jsonl or .xlsx, add `format=`, or end it in / for a folder");
  }
  if (!names_file_) extension_ = format_ == Format::Json ? ".jsonl" : "." + to_string(format_);
  for (const Token& token : kTokens) {
    if (has(pattern_, token)) period_format_ += token.directive;
  }
  const std::size_t slash = pattern_.rfind('/', pattern_.find('{'));
  folder_ = !names_file_ && !has_calendar() ? pattern_ : pattern_.substr(0, slash == std::string::npos ? 0 : slash);
  check(sink);
}

void Destination::check(const project::SinkSpec& sink) const {
  const auto refuse = [&](std::string_view problem, std::string help) {
    throw Failure(kDestination, fmt::format("`{}` {}", sink.entity, problem), {}, std::move(help));
  };
  std::string plain = pattern_;
  for (const Token& token : kTokens) plain = replace_all(plain, token.text, "");
  if (pattern_.empty()) refuse("is the connection's root itself", "name a file or a folder inside it");
  if (plain.find_first_of("*?[{}") != std::string::npos) {
    refuse("has a wildcard or an unknown token", "the tokens are {yyyy}, {MM}, {dd} and {HH}");
  }
  if (names_file_ && sink.mode == project::SinkMode::Append) {
    refuse("names a file, and an append adds one for each delivery",
           fmt::format("name a folder, and add `format={}`", to_string(format_)));
  }
  if (is_one_file() && !sink.partition_by.empty()) refuse("is one file, so it has no partitions", "name a folder");
  if (has_calendar() && sink.partition_by.size() != 1) {
    refuse("has calendar tokens, which need one column", "add `partition_by=` with a date or a timestamp");
  }
  if (sink.mode == project::SinkMode::Merge && format_ != Format::Parquet) {
    refuse("cannot be merged into, since only Parquet reads back exactly", "use Parquet, or `mode=replace`");
  }
}

std::string Destination::path_for(const std::string& partition, const std::string& part_id) const {
  const std::string name = std::string(kPartPrefix) + part_id + extension_;
  if (is_one_file()) return pattern_;
  if (partition.empty()) return folder_.empty() ? name : folder_ + "/" + name;
  if (!has_calendar()) return pattern_ + "/" + partition + "/" + name;
  std::string path = pattern_;
  std::size_t at = 0;
  for (const Token& token : kTokens) {
    if (!has(pattern_, token)) continue;
    path = replace_all(path, token.text, partition.substr(at, token.digits));
    at += token.digits;
  }
  return names_file_ ? path : path + "/" + name;
}

bool Destination::owns(const std::string& path) const {
  if (!folder_.empty() && !names_file_ && path == path_for("", "0")) return true;
  std::string_view rest = path;
  if (!take_match(rest, pattern_)) return false;
  if (names_file_) return rest.empty();
  if (!rest.starts_with('/')) return false;
  const auto parts = split(rest.substr(1), '/');
  return is_part_name(parts.back()) && std::all_of(parts.begin(), parts.end() - 1, [](const std::string& p) {
           return p.find('=') != std::string::npos;
         });
}

std::string part_id_in(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return is_part_name(name) ? name.substr(kPartPrefix.size(), name.find('.') - kPartPrefix.size()) : "";
}

}  // namespace hw::connect::files
