#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <optional>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "project/config_value.hpp"

namespace hw::project {
namespace {

const Code kBadYaml{"HW0001", "a YAML file is malformed",
                    "The file is not valid YAML, or it holds more than one document, nests more than 64 deep, or has "
                    "aliases that expand to more than 64 MB. The usual causes are a tab in the indentation, an open "
                    "quote or bracket, and a value that needs quotes because it holds `: `, a comma or a brace."};

const Code kRepeatedKey{"HW0002", "a YAML key is repeated",
                        "A map has the same key twice, so one of the two values would be ignored. Keep one."};

constexpr std::size_t kDeepest = 64;
constexpr std::size_t kLargestExpansion = 64U << 20U;
constexpr std::size_t kNowhere = std::string_view::npos;

using Kind = ConfigValue::Kind;

/// The length of the quoted scalar that `text` starts with, or kNowhere where it is never closed.
std::size_t quoted_length(std::string_view text) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if ((text[0] == '"' && text[i] == '\\') || (text[0] == '\'' && text.substr(i, 2) == "''")) {
      ++i;
    } else if (text[i] == text[0]) {
      return i + 1;
    }
  }
  return kNowhere;
}

Span span_at(const SourcePtr& file, const YAML::Mark& mark) {
  const std::size_t offset = std::min<std::size_t>(std::max(mark.pos, 0), file->text.size());
  return {file, offset, offset < file->text.size() ? 1U : 0U};
}

/// Builds the tree from the parser's events. yaml-cpp's own tree keeps repeated keys and has no limit on aliases.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(SourcePtr file, Diagnostics& diagnostics) : file_(std::move(file)), diagnostics_(diagnostics) {}

  ConfigValue take_root() { return std::exchange(root_, {.span = {file_}}); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    ConfigValue value{.span = span_at(file_, mark)};
    const bool is_value = !open_.empty() && open_.back().key;
    // An absent value has the place of whatever follows it.
    if (is_value) value.span = open_.back().key->span;
    if (!is_value && iequals(rest(value.span).substr(0, 4), "null")) value.span.length = 4;
    add(std::move(value), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Span span = span_at(file_, mark);
    const bool quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
    if (!quoted) refuse_tag(tag, span);
    const auto written = rest(span);
    if (written.starts_with('"') || written.starts_with('\'')) {
      span.length = quoted_length(written);
      if (span.length == kNowhere) {
        throw Failure(kBadYaml, "this quote is never closed", span_at(file_, mark), "add the closing quote");
      }
    } else {
      span.length = written.starts_with(text) ? text.size() : std::min(written.find_first_of("\r\n"), written.size());
    }
    add({.kind = Kind::Scalar, .text = text, .quoted = quoted, .span = std::move(span)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw Failure(kBadYaml, "this alias is inside the value that it names", span_at(file_, mark),
                    "write the value out");
    }
    charge(found->second, open_.size(), span_at(file_, mark));
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::List, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::Map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    ConfigValue value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<ConfigValue> key;  ///< that awaits its value
    std::unordered_map<std::string, Span> seen;
    std::vector<ConfigEntry> merged;  ///< from `<<`
  };

  [[nodiscard]] std::string_view rest(const Span& span) const {
    return std::string_view(file_->text).substr(span.offset);
  }

  static void refuse_tag(const std::string& tag, const Span& span) {
    if (tag.empty() || tag == "?") return;
    throw Failure(kBadYaml, fmt::format("the YAML tag `{}` means nothing here", tag), span,
                  "remove it, or put a value that starts with `!` in quotes");
  }

  static void check_depth(std::size_t depth, const Span& span) {
    if (depth >= kDeepest) throw Failure(kBadYaml, "this value nests more than 64 deep", span, "flatten it");
  }

  /// Counts a copy of `value` against the limits.
  void charge(const ConfigValue& value, std::size_t depth, const Span& span) {
    check_depth(depth, span);
    copied_ += sizeof(ConfigEntry) + value.text.size();
    if (copied_ > kLargestExpansion) {
      throw Failure(kBadYaml, "the aliases expand to more than 64 MB", span, "use fewer aliases inside aliases");
    }
    for (const auto& item : value.items) charge(item, depth + 1, span);
    for (const auto& entry : value.entries) {
      copied_ += entry.key.value.size();
      charge(entry.value, depth + 1, span);
    }
  }

  void open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    const Span span = span_at(file_, mark);
    refuse_tag(tag, span);
    check_depth(open_.size(), span);
    open_.push_back({{.kind = kind, .span = span}, anchor});
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (auto& entry : done.merged) {
      if (done.seen.emplace(entry.key.value, entry.key.span).second) done.value.entries.push_back(std::move(entry));
    }
    add(std::move(done.value), done.anchor);
  }

  void add(ConfigValue value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge(value, 0, value.span);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Collection& parent = open_.back(); parent.value.kind == Kind::List) {
      parent.value.items.push_back(std::move(value));
    } else if (parent.key) {
      add_entry(parent, *std::exchange(parent.key, std::nullopt), std::move(value));
    } else if (value.kind == Kind::Scalar || (value.kind == Kind::Null && value.span.length == 4)) {
      if (value.kind == Kind::Null) value.text = value.span.text();
      parent.key = std::move(value);
    } else {
      throw Failure(kBadYaml, "a key must be a name", value.span,
                    "write `key: value`, and put a value that starts with a brace in quotes");
    }
  }

  void add_entry(Collection& map, const ConfigValue& key, ConfigValue value) {
    if (key.text.starts_with("\u00A0") && !key.quoted)
      throw Failure(kBadYaml, "this line is indented with no-break spaces (U+00A0)", key.span, "use spaces");
    if (key.text == "<<" && !key.quoted) {
      for (const auto& from : value.kind == Kind::List ? value.items : std::vector{value}) {
        if (from.kind != Kind::Map) throw Failure(kBadYaml, "`<<` merges only maps", key.span, "write `<<: *anchor`");
        map.merged.insert(map.merged.end(), from.entries.begin(), from.entries.end());
      }
    } else if (const auto [first, fresh] = map.seen.emplace(key.text, key.span); fresh) {
      map.value.entries.push_back({{key.text, key.span}, std::move(value)});
    } else {
      diagnostics_.push_back(error(kRepeatedKey, fmt::format("the key `{}` is repeated", key.text), key.span,
                                   fmt::format("keep this one or the one on line {}", first->second.position().line)));
    }
  }

  SourcePtr file_;
  Diagnostics& diagnostics_;
  ConfigValue root_{.span = {file_}};
  std::vector<Collection> open_;
  std::unordered_map<YAML::anchor_t, ConfigValue> anchors_;
  std::size_t copied_ = 0;
};

/// YAML also ends a line at a carriage return alone, which yaml-cpp overlooks.
std::string with_line_feeds(std::string text) {
  for (auto at = text.find('\r'); at != kNowhere; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

std::string syntax_help(const YAML::Exception& problem, const Span& span) {
  const auto line = span.line();
  if (line.starts_with("```")) return "remove the ``` lines around the text";
  if (const auto at = span.file->text.rfind("\u00A0", span.offset + line.size()); at != kNowhere) {
    return fmt::format("line {} has a no-break space, which YAML does not take for a space",
                       Span{span.file, at}.position().line);
  }
  if (problem.msg.starts_with("unknown escape") || problem.msg.starts_with("bad character found while scanning hex")) {
    return "a backslash starts an escape inside double quotes: use single quotes";
  }
  if (line.find("${") != kNowhere) return "put a value that holds `${NAME}` in quotes";
  if (problem.msg.find("flow") != kNowhere)
    return "close each bracket, and quote a value that holds a comma or a brace";
  return "check the indentation, and quote a value that holds `: ` or starts with a symbol";
}

}  // namespace

ConfigValue parse_yaml(const SourcePtr& file, Diagnostics& diagnostics) {
  std::istringstream stream(with_line_feeds(file->text));
  TreeBuilder builder(file, diagnostics);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    ConfigValue root = builder.take_root();
    // A closing `---` makes an empty document. At a stray comma the parser makes them without end.
    if (!parser.HandleNextDocument(builder)) return root;
    const ConfigValue more = builder.take_root();
    if (more.kind == Kind::Null && !parser.HandleNextDocument(builder)) return root;
    throw Failure(kBadYaml, "the file goes on after its YAML document has ended", more.span,
                  "check the indentation, and remove any `---` in the middle of the file");
  } catch (const YAML::Exception& problem) {
    const Span span = span_at(file, problem.mark);
    const auto line = span.line();
    if (const auto tab = line.find('\t'); tab < line.find_first_not_of(" \t") && tab != kNowhere) {
      const Span place{file, static_cast<std::size_t>(line.data() - file->text.data()) + tab, 1};
      throw Failure(kBadYaml, "YAML does not allow a tab here", place, "indent with spaces, not tabs");
    }
    throw Failure(kBadYaml, "this is not valid YAML: " + problem.msg, span, syntax_help(problem, span));
  }
}

ConfigValue parse_yaml(const SourcePtr& file) {
  Diagnostics diagnostics;
  ConfigValue root = parse_yaml(file, diagnostics);
  if (!diagnostics.empty()) throw Failure(diagnostics.front());
  return root;
}

}  // namespace hw::project
