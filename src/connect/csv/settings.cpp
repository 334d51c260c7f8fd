#include "connect/csv/settings.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace hw::connect::csv {
namespace {

const Code kSetting{"HW0503", "a file's setting has a value that cannot be used",
                    "The settings of seeds and file sources say how a file is written. The message names the one "
                    "that is wrong and the values that it takes."};

[[noreturn]] void refuse(std::string_view name, std::string_view value, std::string help) {
  throw Failure(kSetting, fmt::format("`{}` cannot be `{}`", name, value), {}, std::move(help));
}

template <class T>
std::optional<T> given(const Options& options, const char* name) {
  return options.contains(name) ? std::optional(options.at(name).get<T>()) : std::nullopt;
}

std::vector<std::string> texts(const Options& options, const char* name) {
  std::vector<std::string> result;
  for (const auto& item : options.value(name, Options::array())) {
    if (!item.is_string()) refuse(name, item.dump(), "write each item as text, in quotes");
    result.push_back(item.get<std::string>());
  }
  return result;
}

std::optional<std::int64_t> row_count(const Options& options, const char* name) {
  const auto count = given<std::int64_t>(options, name);
  if (count < 0 && count) refuse(name, std::to_string(*count), "give a number of rows, or 0");
  return count;
}

char character(std::string_view name, const std::string& text, std::string_view examples) {
  if (text == "\\t" || iequals(text, "tab")) return '\t';
  if (text.size() != 1 || text.find_first_of("\r\n") == 0 || text[0] == '\0') {
    refuse(name, text, fmt::format("give one ASCII character in quotes, such as {}", examples));
  }
  return text[0];
}

void read_dialect(const Options& options, Settings& settings) {
  if (const auto text = given<std::string>(options, "quote")) {
    settings.quote_is_given = true;
    settings.quote.reset();
    if (!text->empty() && !iequals(*text, "none")) settings.quote = character("quote", *text, R"("'", or none)");
  }
  if (const auto text = given<std::string>(options, "escape"); text && !text->empty() && !iequals(*text, "none")) {
    if (const char escape = character("escape", *text, R"('\')"); escape != settings.quote) settings.escape = escape;
  }
  if (const auto text = given<std::string>(options, "delimiter")) {
    settings.delimiter = character("delimiter", *text, R"(";" or "\t")");
  }
  for (const auto& [name, mark] : {std::pair("quote", settings.quote), std::pair("escape", settings.escape)}) {
    if (!mark || (mark != settings.delimiter && mark != ' ' &&
                  (settings.delimiter || kDelimiters.find(*mark) == std::string_view::npos)))
      continue;
    refuse(name, {&*mark, 1}, "give a character that does not separate the fields");
  }
}

void check_date_format(const std::string& format) {
  const auto has = [&](std::string_view letters) {
    for (auto at = format.find('%'); at != std::string::npos && at + 1 < format.size(); at = format.find('%', at + 2)) {
      if (letters.find(format[at + 1]) != std::string_view::npos) return true;
    }
    return false;
  };
  if (has("Yy") && has("mbB") && has("d") && !has("cCDeEfFgGhjklnOPrRstTuUVwWxXzZ-") && has("I") == has("p")) return;
  refuse("date_format", format,
         "give the year (%Y or %y), the month (%m or %b) and the day (%d), as in \"%d/%m/%Y\"; a time after the "
         "date is read without a format");
}

}  // namespace

const std::vector<OptionSpec>& setting_specs() {
  using enum OptionSpec::Kind;
  static const std::vector<OptionSpec> kSpecs = {
      {.name = "delimiter", .help = "The character between fields."},
      {.name = "quote", .help = "The character around a field that holds the delimiter, or none."},
      {.name = "escape", .help = "The character before a quote or a delimiter that is part of a value."},
      {.name = "encoding", .help = "The text's encoding, as iconv names it."},
      {.name = "header", .kind = Boolean, .help = "Whether a row names the columns."},
      {.name = "skip_rows", .kind = Integer, .help = "The number of rows above the header."},
      {.name = "footer_rows", .kind = Integer, .help = "The number of rows below the data, not counting empty ones."},
      {.name = "null_values", .kind = List, .help = "Values that stand for NULL, besides an empty field."},
      {.name = "keep_empty_text", .kind = Boolean, .help = "Whether \"\" in a text column is empty text, not NULL."},
      {.name = "trim", .kind = Boolean, .help = "Whether to remove the spaces around text."},
      {.name = "decimal_separator", .help = "A point or a comma."},
      {.name = "thousands_separator", .help = "The mark between groups of three digits."},
      {.name = "date_format", .kind = List, .help = "How dates are written, such as \"%d/%m/%Y\"."},
  };
  return kSpecs;
}

Settings read_settings(const Options& options) {
  Settings settings{.encoding = options.value("encoding", ""),
                    .header = given<bool>(options, "header"),
                    .skip_rows = row_count(options, "skip_rows"),
                    .footer_rows = row_count(options, "footer_rows"),
                    .null_values = texts(options, "null_values"),
                    .keep_empty_text = given<bool>(options, "keep_empty_text"),
                    .trim = given<bool>(options, "trim"),
                    .thousands_separator = given<std::string>(options, "thousands_separator"),
                    .date_formats = texts(options, "date_format")};
  read_dialect(options, settings);
  if (options.contains("encoding")) check_encoding(settings.encoding);
  if (const auto text = given<std::string>(options, "decimal_separator")) {
    if (*text != "." && *text != ",") refuse("decimal_separator", *text, R"(give "." or ",")");
    settings.decimal_separator = text->front();
  }
  if (const auto& mark = settings.thousands_separator) {
    if (character_count(*mark) != 1 || mark->find_first_of("0123456789+-") == 0 ||
        settings.decimal_separator == mark->front()) {
      refuse("thousands_separator", *mark, "give one character that is not the decimal separator");
    }
    if (*mark == "." || *mark == ",") settings.decimal_separator = *mark == "." ? ',' : '.';
  }
  for (const auto& format : settings.date_formats) check_date_format(format);
  return settings;
}

}  // namespace hw::connect::csv
