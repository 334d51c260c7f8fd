#include "lsp/options.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "duck/statement.hpp"
#include "lsp/dbt_names.hpp"
#include "project/config_value.hpp"

namespace hw::lsp {
namespace {

using project::ConfigValue;

/// Finds the names in the words of one option.
class OptionReader {
 public:
  OptionReader(const View& view, std::optional<NodeId> owner, const Span& span, std::vector<OptionMention>& found)
      : view_(view), owner_(owner), span_(span), text_(span.text()), found_(found) {
    // The marker of a line that continues the annotation would hide the rest of it.
    for (std::size_t at = 0; (at = text_.find('\n', at)) != std::string::npos;) {
      for (++at; at < text_.size() && std::string_view(" \t-#/").find(text_[at]) != std::string::npos; ++at)
        text_[at] = ' ';
    }
    tokens_ = duck::tokenize(text_);
    std::erase_if(tokens_, [](const duck::Token& token) { return token.is("\\"); });
  }

  void read(const std::string& option) {
    if (option == "test") return read_test();
    if (option == "schema") return read_definitions();
    if (option == "doc" || option == "column") own_column(0);
    if (option == "column" || option == "reads" || option == "name") return read_dotted_names(0);
    if (!contains_name({"materialize", "partitioned", "freshness", "keep", "sink"}, option)) return;
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (is(at + 1, "=") && contains_name({"key", "cursor", "latest_by", "deleted_when", "time", "track", "ignore",
                                            "column", "partition_by"},
                                           tokens_[at].text))
        own_columns(at + 2);
    }
  }

  /// `schema.table` and `schema.table.column`, after a `->`.
  void read_parents() {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (is(at, "-") && is(at + 1, ">")) return read_dotted_names(at);
    }
  }

 private:
  [[nodiscard]] bool is(std::size_t at, std::string_view word) const {
    return at < tokens_.size() && tokens_[at].is(word);
  }
  [[nodiscard]] Span span_of(std::size_t first, std::size_t last) const {
    return {span_.file, span_.offset + tokens_[first].offset, tokens_[last].end() - tokens_[first].offset};
  }

  void own_column(std::size_t at) {
    if (owner_ && at < tokens_.size() && (tokens_[at].is_name() || tokens_[at].kind == duck::TokenKind::String))
      found_.push_back({span_of(at, at), *owner_, tokens_[at].value()});
  }

  void own_columns(std::size_t at) {
    for (own_column(at); is(at + 1, ","); at += 2) own_column(at + 2);
  }

  void read_definitions() {
    own_column(0);
    for (std::size_t at = 0; at < tokens_.size(); at = 1 + (is(at, "(") ? duck::closing_bracket(tokens_, at) : at)) {
      if (is(at, ",")) own_column(at + 1);
    }
  }

  void read_test() {
    std::size_t kind = 0;
    while (is(kind + 1, "=")) kind += 3;
    if (is(kind, "row_count")) return;
    if (is(kind, "relationships")) read_parents();
    if (!is(kind, "expression")) return own_columns(kind + 1);
    for (std::size_t at = kind + 1; owner_ && at < tokens_.size(); ++at) {
      const bool is_own = find_column(view_.analysis.nodes[*owner_].columns, tokens_[at].value()) != nullptr;
      if (tokens_[at].is_name() && is_own && !is(at + 1, "(") && !is(at - 1, ":")) own_column(at);
    }
    read_dotted_names(kind + 1);
  }

  void read_dotted_names(std::size_t at) {
    while (at < tokens_.size()) {
      const std::size_t first = at;
      const auto parts = duck::read_dotted(tokens_, at);
      at = std::max(at, first + 1);
      const auto node = parts.size() > 1 ? analysis::find_builder(view_.project, {parts[0], parts[1]}) : std::nullopt;
      if (node) found_.push_back({span_of(first, first + 2), *node});
      if (node && parts.size() > 2) found_.push_back({span_of(first + 4, first + 4), *node, parts[2]});
    }
  }

  const View& view_;
  std::optional<NodeId> owner_;
  Span span_;
  std::string text_;
  std::vector<duck::Token> tokens_;
  std::vector<OptionMention>& found_;
};

Span without_quotes(const ConfigValue& scalar) {
  const Span& span = scalar.span;
  return scalar.quoted && span.length >= 2 ? Span{span.file, span.offset + 1, span.length - 2} : span;
}

void read_settings(const View& view, const ConfigValue& value, std::vector<OptionMention>& found) {
  if (value.kind == ConfigValue::Kind::Scalar) OptionReader(view, {}, without_quotes(value), found).read_parents();
  for (const ConfigValue& item : value.items) read_settings(view, item, found);
  for (const auto& entry : value.entries) read_settings(view, entry.value, found);
}

/// A folder's defaults name the columns of each model in it.
void read_defaults(const View& view, const ConfigValue& defaults, std::vector<OptionMention>& found) {
  const std::function<void(NodeId, const std::string&, const ConfigValue&)> read_value =
      [&](NodeId id, const std::string& key, const ConfigValue& value) {
        for (const ConfigValue& item : value.items) read_value(id, key, item);
        for (const auto& entry : value.entries) read_value(id, entry.key.value, entry.value);
        if (value.kind != ConfigValue::Kind::Scalar) return;
        if (contains_name({"key", "cursor", "latest_by", "deleted_when", "time", "track", "ignore", "column", "unique",
                           "not_null", "accepted_values", "relationships"},
                          key)) {
          OptionReader(view, id, without_quotes(value), found).read("schema");
        } else if (contains_name({"tests", "materialize", "partitioned", "freshness"}, key)) {
          OptionReader(view, id, without_quotes(value), found).read(key == "tests" ? "test" : key);
        }
      };
  for (const auto& [folder, options] : defaults.entries) {
    const std::string prefix = std::filesystem::path(folder.value + "/").lexically_normal();
    for (NodeId id = 0; id < view.project.nodes.size(); ++id) {
      if (view.project.nodes[id].span.file->path.starts_with(prefix)) read_value(id, "", options);
    }
  }
}

void read_unit_test(const View& view, const ConfigValue& test, std::vector<OptionMention>& found) {
  const auto read_table = [&](const std::string& name, const Span& span, const ConfigValue* rows) {
    const auto node = view.node_named(name);
    if (!node) return;
    found.push_back({span, *node, "", true});
    for (std::size_t i = 0; rows != nullptr && i < rows->items.size(); ++i) {
      for (const auto& cell : rows->items[i].entries) found.push_back({cell.key.span, *node, cell.key.value, true});
    }
  };
  if (const ConfigValue* model = test.find("model")) read_table(model->text, model->span, test.find("expect"));
  if (const ConfigValue* given = test.find("given")) {
    for (const auto& input : given->entries) read_table(input.key.value, input.key.span, &input.value);
  }
}

}  // namespace

Header::Header(const SourcePtr& file) {
  const project::Language* language = project::language_of(file->path);
  marker = language != nullptr ? language->comment : "--";
  const std::string_view text = file->text;
  bool continues = false;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t line_end = std::min(text.find('\n', at), text.size());
    const std::string_view line = trim(text.substr(at, line_end - at));
    if (line.starts_with("/*")) {
      at = static_cast<std::size_t>(line.data() - text.data());
      at += duck::tokenize_with_comments(text.substr(at))[0].text.size();
      continue;
    }
    if (!line.empty() && !line.starts_with(marker)) break;
    at = line_end + 1;
    if (line.empty()) continue;
    end = std::min(at, text.size());
    const std::string_view words = trim(line.substr(std::min(line.find_first_not_of(marker), line.size())));
    const auto stop = static_cast<std::size_t>(line.data() - text.data()) + line.size();
    if (continues) {
      annotations.back().arguments.length = stop - annotations.back().arguments.offset;
    } else if (words.starts_with('@')) {
      const std::string_view name = words.substr(0, words.find_first_of(" \t\\"));
      const std::size_t length = trim(words.substr(name.size())).size();
      annotations.push_back({lower(name.substr(1)), {file, stop - length, length}});
    }
    continues = (continues || words.starts_with('@')) && line.ends_with('\\');
  }
}

const Header::Annotation* Header::find(std::string_view name) const {
  const auto found = std::ranges::find(annotations, name, &Annotation::name);
  return found == annotations.end() ? nullptr : &*found;
}

std::vector<OptionMention> option_mentions(const View& view, const SourcePtr& file) {
  std::vector<OptionMention> found;
  if (view.project.front_end) found = dbt_mentions(view, file);
  if (!is_yaml(file->path)) {
    const Header header(file);
    const auto owner = header.annotations.empty() ? std::nullopt : view.model_in(file);
    for (const auto& annotation : header.annotations)
      OptionReader(view, owner, annotation.arguments, found).read(annotation.name);
    return found;
  }
  ConfigValue document;
  try {
    document = project::parse_yaml(file);
  } catch (const Failure&) {
    return found;  // it is among the diagnostics
  }
  if (file->path.starts_with("tests/")) {
    for (const auto& test : document.entries) read_unit_test(view, test.value, found);
    return found;
  }
  read_settings(view, document, found);
  if (const ConfigValue* defaults = document.find("defaults")) read_defaults(view, *defaults, found);
  return found;
}

std::vector<SourcePtr> option_files(const View& view) {
  Diagnostics reported;
  std::vector<SourcePtr> files = view.project.unit_test_files;
  auto paths = view.project.files->find("sources", {".yml", ".yaml"}, reported);
  if (view.project.files->has("headwater.yml")) paths.emplace_back("headwater.yml");
  if (const auto& front_end = view.project.front_end) {
    for (const std::string& path : front_end->inputs()) {
      const bool is_text = is_yaml(path) || path.ends_with(".sql");
      if (is_text && live::is_project_file(view.project.root, path) && view.project.files->has(path))
        paths.push_back(path);
    }
  }
  for (const std::string& path : paths) files.push_back(view.project.files->read(path));
  return files;
}

}  // namespace hw::lsp
