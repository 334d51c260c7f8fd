#include "project/write_options.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "base/text.hpp"

namespace hw::project {
namespace {

using namespace strategy;

/// Spells `key=value` options, and leaves out those that are not set.
class Spelling {
 public:
  explicit Spelling(std::string_view start) : text_(start) {}

  Spelling& add(std::string_view key, const Names& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& value = values[i];
      const bool bare = value.find_first_of(" \t\r\n,='\"<>\\") == std::string::npos && !value.starts_with("--");
      text_ += i == 0 ? " " + std::string(key) + "=" : ",";
      text_ += bare ? value : quote(value, '"');
    }
    return *this;
  }
  Spelling& one(std::string_view key, const std::optional<std::string>& value) {
    return value ? add(key, {*value}) : *this;
  }
  Spelling& time(std::string_view key, Duration value) {
    return value == Duration() ? *this : add(key, {format_duration(value)});
  }
  [[nodiscard]] std::string str() const { return text_; }

 private:
  std::string text_;
};

}  // namespace

std::string_view strategy_name(const Strategy& strategy) {
  constexpr std::string_view kNames[] = {"table", "view",   "append",      "merge",
                                         "scd2",  "manual", "partitioned", "dynamic"};
  static_assert(std::size(kNames) == std::variant_size_v<Strategy>);
  return kNames[strategy.index()];
}

std::string to_string(const Strategy& strategy) {
  Spelling out(strategy_name(strategy));
  std::visit(
      Overloaded{
          [&](const Append& s) { out.one("cursor", s.cursor).add("key", s.key).time("overlap", s.overlap); },
          [&](const Merge& s) {
            out.add("key", s.key).one("cursor", s.cursor).time("overlap", s.overlap).one("latest_by", s.latest_by);
          },
          [&](const Scd2& s) {
            out.add("key", s.key).one("time", s.time).add("track", s.track).add("ignore", s.ignore);
            if (s.close_deletes) out.one("deletes", "close");
          },
          [&](const Windowed& s) {
            constexpr const char* kGrains[] = {"hourly", "daily", "weekly", "monthly"};
            out = Spelling(out.str() + " " + kGrains[static_cast<std::size_t>(s.grain)]);
            out.one("column", s.column).one("start", s.start).one("tz", s.timezone).time("lookback", s.lookback);
          },
          [&](const Dynamic& s) { out.one("column", s.column); },
          [](const auto&) {},
      },
      strategy);
  return out.str();
}

bool keeps_rows(const Strategy& strategy) {
  return !std::holds_alternative<Table>(strategy) && !std::holds_alternative<View>(strategy);
}

std::optional<std::string> cursor_column(const Strategy& strategy) {
  if (const auto* append = std::get_if<Append>(&strategy)) return append->cursor;
  if (const auto* merge = std::get_if<Merge>(&strategy)) return merge->cursor;
  return std::nullopt;
}

Names key_columns(const Strategy& strategy) {
  if (const auto* append = std::get_if<Append>(&strategy)) return append->key;
  if (const auto* merge = std::get_if<Merge>(&strategy)) return merge->key;
  if (const auto* scd2 = std::get_if<Scd2>(&strategy)) return scd2->key;
  return {};
}

Names named_columns(const Strategy& strategy) {
  Names names = key_columns(strategy);
  const auto add = [&](const std::optional<std::string>& name) {
    if (name && !contains_name(names, *name)) names.push_back(*name);
  };
  add(cursor_column(strategy));
  std::visit(Overloaded{
                 [&](const Merge& s) { add(s.latest_by); },
                 [&](const Scd2& s) {
                   add(s.time);
                   std::ranges::for_each(s.track, add);
                   std::ranges::for_each(s.ignore, add);
                 },
                 [&](const Windowed& s) { add(s.column); },
                 [&](const Dynamic& s) { add(s.column); },
                 [](const auto&) {},
             },
             strategy);
  return names;
}

}  // namespace hw::project
