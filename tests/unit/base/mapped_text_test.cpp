#include "base/mapped_text.hpp"

#include <gtest/gtest.h>

namespace hw {
namespace {

/// The part of the file that `word` in the text came from.
std::string origin(const MappedText& text, const std::string& word) {
  const std::size_t at = text.text().find(word);
  const std::size_t begin = text.file_offset(at);
  return text.file()->text.substr(begin, text.file_end(at + word.size()) - begin);
}

TEST(MappedText, LeadsBackThroughEveryEditAndPart) {
  const MappedText file(make_source("m.sql", "-- top\nselect $x, drop, `a` from t; rest"));
  const MappedText statement = file.part(7, 27);
  const MappedText once = statement.edited({{17, 3, "\"name\""}, {7, 2, "(forty)"}, {11, 6, ""}, {8, 2, "overlaps"}});
  ASSERT_EQ(once.text(), "select (forty), \"name\" from t");
  const MappedText twice = once.edited({{0, 0, "explain "}, {8, 2, "FOR"}});
  ASSERT_EQ(twice.text(), "explain select (FORrty), \"name\" from t");
  const std::pair<const char*, const char*> cases[] = {
      {"select", "select"},       {"explain", ""}, {"FOR", "$x"}, {"rty", "$x"}, {"nam", "`a`"}, {"from t", "from t"},
      {"), \"", "$x, drop, `a`"},
  };
  for (const auto& [word, expected] : cases) EXPECT_EQ(origin(twice, word), expected) << word;
  EXPECT_EQ(twice.file_offset(1000), file.text().find(';'));
}

}  // namespace
}  // namespace hw
