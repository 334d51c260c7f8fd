#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "duck/lexer.hpp"
#include "project/config_reader.hpp"
#include "project/node_options.hpp"

namespace hw::project {
namespace {

const Code kUnknown{"HW0020", "an annotation is unknown",
                    "A comment at the top of a model that starts with `@` configures it, so it must be one of the "
                    "annotations in docs/models.md. Start the comment with anything else to make it a description."};

const Code kMisplaced{"HW0022", "an annotation is misplaced",
                      "Annotations count only in the line comments at the top of a file, before any code. Anywhere "
                      "else they would have no effect. @reads is for script models, and @severity for tests/*.sql."};

constexpr std::size_t kNone = std::string_view::npos;
/// Text pasted from a web page has it in place of a space.
constexpr std::string_view kNoBreakSpace = "\u00A0";

/// One line of a comment, without its marker and the spaces around it. `text` is a view into the file.
struct CommentLine {
  std::string_view text;
  bool leading = false;
  bool in_block = false;
};

std::string_view without(std::string_view text, std::string_view markers) {
  text = trim(text.substr(std::min(text.find_first_not_of(markers), text.size())));
  for (std::size_t size = kNone; size != text.size();) {
    size = text.size();
    for (const std::string_view blank : {kNoBreakSpace, std::string_view("\u200B")}) {
      if (text.starts_with(blank)) text = trim(text.substr(blank.size()));
      if (text.ends_with(blank)) text = trim(text.substr(0, text.size() - blank.size()));
    }
  }
  return text;
}

template <class Each>
void for_each_line(std::string_view text, Each each) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    each(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
}

std::vector<CommentLine> sql_comments(std::string_view text) {
  std::vector<CommentLine> lines;
  if (text.find("--") == kNone && text.find("/*") == kNone) return lines;
  bool leading = true;
  for (const auto& token : duck::tokenize_with_comments(text)) {
    if (token.kind != duck::TokenKind::Comment) {
      leading = false;
    } else if (token.text.starts_with("--")) {
      lines.push_back({without(token.text, "-"), leading});
    } else {
      auto inside = token.text.substr(2);
      if (inside.ends_with("*/")) inside.remove_suffix(2);
      for_each_line(inside, [&](std::string_view line) { lines.push_back({without(line, " \t*"), leading, true}); });
    }
  }
  return lines;
}

/// A comment that is meant for another tool.
bool is_directive(std::string_view comment) {
  constexpr std::string_view kStarts[] = {"@ts-", "@deno-", "<reference ", "eslint-", "deno-lint-", "shellcheck "};
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return comment.starts_with(start); });
}

std::vector<CommentLine> script_comments(std::string_view text, std::string_view marker) {
  std::vector<CommentLine> lines;
  bool leading = true;
  for_each_line(text, [&](std::string_view line) {
    line = trim(line);
    if (line.starts_with("#!")) return;
    if (!line.starts_with(marker)) {
      leading = leading && line.empty();
    } else if (!line.starts_with("# -*-") && !is_directive(without(line, marker))) {
      lines.push_back({without(line, marker), leading});
    }
  });
  return lines;
}

/// "@name", where the line starts with one.
std::string_view annotation_name(std::string_view line) {
  if (!line.starts_with('@')) return {};
  std::size_t end = 1;
  while (end < line.size() && line[end] != ' ' && line[end] != '\t' && line[end] != '\\') ++end;
  return line.substr(0, end);
}

const OptionKind* find_kind(std::string_view name) {
  const auto& kinds = option_kinds();
  const auto found = std::ranges::find_if(
      kinds, [&](const OptionKind& kind) { return !name.empty() && iequals(kind.annotation, name.substr(1)); });
  return found == kinds.end() ? nullptr : &*found;
}

class HeaderReader {
 public:
  HeaderReader(const SourcePtr& file, Place place, Diagnostics& diagnostics)
      : file_(file),
        place_(place),
        diagnostics_(diagnostics),
        marker_(place == InScript ? language_of(file->path)->comment : "--"),
        lines_(place == InScript ? script_comments(file->text, marker_) : sql_comments(file->text)) {}

  NodeOptions read() {
    std::string description;
    while (next_ < lines_.size()) {
      const CommentLine& line = lines_[next_++];
      const auto name = annotation_name(line.text);
      if (line.leading && !line.in_block && !name.empty()) {
        if (!attempt(diagnostics_, [&] { read_annotation(line.text, name); }) &&
            line.text.find(kNoBreakSpace) != kNone) {
          diagnostics_.back().notes.emplace_back("the line has a no-break space, which does not separate words");
        }
      } else if (find_kind(name) != nullptr) {
        diagnostics_.push_back(misplaced(name, line.leading));
      } else if (line.leading && !without(line.text, "-# ").starts_with('@')) {
        description.append(line.text).append("\n");
      }
    }
    options_.description = trim(description);
    return std::move(options_);
  }

 private:
  [[nodiscard]] Span span_of(std::string_view part) const {
    return {file_, static_cast<std::size_t>(part.data() - file_->text.data()), part.size()};
  }

  [[nodiscard]] Diagnostic misplaced(std::string_view name, bool leading) const {
    return error(kMisplaced,
                 fmt::format("{} has no effect {}", name, leading ? "in a block comment" : "after the code starts"),
                 span_of(name), fmt::format("move it to a `{}` comment at the top of the file", marker_));
  }

  /// The line and those that continue it. What lies between them becomes spaces, so that places stay exact.
  Word continued(std::string_view first) {
    Word whole{std::string(first), span_of(first)};
    while (whole.value.ends_with('\\')) {
      if (next_ == lines_.size() || !lines_[next_].leading || lines_[next_].in_block ||
          find_kind(annotation_name(lines_[next_].text)) != nullptr || lines_[next_].text.empty()) {
        throw Failure(kMalformedOption, "the line ends with `\\`, but no comment continues it",
                      part_of(whole, whole.value.size() - 1, 1), "remove the `\\`, or go on in the next comment");
      }
      const auto more = lines_[next_++].text;
      whole.value.pop_back();
      whole.value.resize(span_of(more).offset - whole.span.offset, ' ');
      whole.value += more;
      whole.span.length = whole.value.size();
    }
    return whole;
  }

  [[nodiscard]] const OptionKind& kind_named(std::string_view name) const {
    const OptionKind* kind = find_kind(name);
    if (kind != nullptr && (kind->places & place_) != 0) return *kind;
    std::vector<std::string> known;
    for (const auto& other : option_kinds()) {
      if ((other.places & place_) != 0) known.push_back("@" + std::string(other.annotation));
    }
    if (kind == nullptr) {
      throw Failure(kUnknown, fmt::format("{} is not an annotation", name), span_of(name), choose_from(name, known));
    }
    std::string help = "a test file takes only @severity";
    if (place_ != InTest) {
      help = kind->places == InTest        ? "write `@test severity=warn ...`"
             : kind->annotation == "reads" ? "remove it: inputs are read from the SQL"
                                           : "remove it: it is for script models";
    }
    throw Failure(kMisplaced, fmt::format("{} has no effect in this kind of file", name), span_of(name), help);
  }

  void read_annotation(std::string_view line, std::string_view name) {
    Word whole = continued(line);
    const OptionKind& kind = kind_named(name);
    if (!seen_.insert(&kind).second && !kind.repeats) {
      throw Failure(kConflict, fmt::format("{} is given twice", name), span_of(name), "keep one");
    }
    Scanner words(std::move(whole.value), std::move(whole.span), kind.usage);
    words.take(name);
    kind.read(words, options_);
    words.expect_end();
  }

  const SourcePtr& file_;
  Place place_;
  Diagnostics& diagnostics_;
  std::string_view marker_;
  std::vector<CommentLine> lines_;
  std::size_t next_ = 0;
  std::set<const OptionKind*> seen_;
  NodeOptions options_;
};

void read_yaml_option(const OptionKind& kind, const ConfigValue& value, NodeOptions& options) {
  const auto usage = kind.usage.substr(kind.usage.find(' ') + 1);
  if (value.kind == ConfigValue::Kind::Map && kind.read_map != nullptr) {
    kind.read_map(value, usage, options);
    return;
  }
  Scanner words(value, usage);
  kind.read(words, options);
  words.expect_end();
}

/// The parts of an option's value that are each read, and reported, on their own.
std::vector<ConfigValue> yaml_parts(const OptionKind& kind, const ConfigValue& value) {
  if (!kind.repeats) return {value};
  if (kind.yaml_key != "columns" || value.kind != ConfigValue::Kind::Map) return items_of(value);
  std::vector<ConfigValue> columns;
  for (const auto& entry : value.entries)
    columns.push_back({.kind = value.kind, .entries = {entry}, .span = value.span});
  return columns;
}

}  // namespace

NodeOptions read_annotations(const SourcePtr& file, Place place, Diagnostics& diagnostics) {
  return HeaderReader(file, place, diagnostics).read();
}

NodeOptions read_yaml_options(const ConfigValue& map, Place place, ConfigValue& others, Diagnostics& diagnostics) {
  NodeOptions options;
  const auto& kinds = option_kinds();
  for (const auto& entry : map.entries) {
    const auto kind = std::ranges::find(kinds, entry.key.value, &OptionKind::yaml_key);
    if (entry.key.value == "description" && place == InLoaded) {
      attempt(diagnostics, [&] { options.description = trim(text_of(entry.value, "`description`").value); });
    } else if (entry.key.value.empty() || kind == kinds.end() || (kind->places & place) == 0) {
      others.entries.push_back(entry);
    } else {
      for (const auto& part : yaml_parts(*kind, entry.value)) {
        attempt(diagnostics, [&] { read_yaml_option(*kind, part, options); });
      }
    }
  }
  return options;
}

std::vector<std::string> yaml_option_keys(Place place) {
  std::vector<std::string> keys;
  if (place == InLoaded) keys.emplace_back("description");
  for (const auto& kind : option_kinds()) {
    if ((kind.places & place) != 0) keys.emplace_back(kind.yaml_key);
  }
  return keys;
}

std::vector<std::string> node_option_keys() { return yaml_option_keys(InLoaded); }

}  // namespace hw::project
