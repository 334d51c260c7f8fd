#include "lsp/dbt_names.hpp"

#include <algorithm>

#include "project/config_value.hpp"
#include "project/discovery.hpp"

namespace hw::lsp {
namespace {

using project::ConfigValue;

std::optional<NodeId> dbt_node(const View& view, std::string_view name) {
  for (NodeId id = 0; id < view.project.nodes.size(); ++id) {
    const project::Node& node = view.project.nodes[id];
    const std::string& path = node.span.file->path;
    if (is_dbts(node) && path.find(name) != std::string::npos && node.kind() != "source" &&
        project::file_stem(path) == name)
      return id;
  }
  return std::nullopt;
}

/// The name in each `ref('name')` of the span.
std::vector<OptionMention> refs_in(const View& view, const Span& span) {
  std::vector<OptionMention> found;
  const std::string_view text = span.text();
  for (std::size_t at = text.find("ref("); at != std::string_view::npos; at = text.find("ref(", at + 1)) {
    const std::size_t open = text.find_first_not_of(" \t\r\n", at + 4);
    if (open == std::string_view::npos || (text[open] != '\'' && text[open] != '"')) continue;
    const std::size_t length = std::min(text.find(text[open], open + 1), text.size()) - open - 1;
    if (const auto node = dbt_node(view, text.substr(open + 1, length)))
      found.push_back({{span.file, span.offset + open + 1, length}, *node, "", false, true});
  }
  return found;
}

class PropertyReader {
 public:
  PropertyReader(const View& view, std::vector<OptionMention>& found) : view_(view), found_(found) {}

  void read_model(const ConfigValue& model) {
    const ConfigValue* name = model.find("name");
    const auto node = name != nullptr ? named(*name) : std::nullopt;
    for (const ConfigValue& column : items_of(model, "columns")) add_column(column.find("name"), node);
    read_tests(model, node);
  }

  void read_unit_test(const ConfigValue& test) {
    const ConfigValue* model = test.find("model");
    if (const ConfigValue* expected = test.find("expect"))
      read_rows(*expected, model != nullptr ? named(*model) : std::nullopt);
    for (const ConfigValue& given : items_of(test, "given")) read_rows(given, referred(given.find("input")));
  }

  static const std::vector<ConfigValue>& items_of(const ConfigValue& map, std::string_view key) {
    static const std::vector<ConfigValue> kNone;
    const ConfigValue* list = map.find(key);
    return list != nullptr ? list->items : kNone;
  }

 private:
  std::optional<NodeId> named(const ConfigValue& name) {
    const auto node = dbt_node(view_, name.text);
    if (node)
      found_.push_back(
          {{name.span.file, name.span.offset + (name.quoted ? 1 : 0), name.text.size()}, *node, "", false, true});
    return node;
  }

  [[nodiscard]] std::optional<NodeId> referred(const ConfigValue* value) const {
    const auto refs = value != nullptr ? refs_in(view_, value->span) : std::vector<OptionMention>();
    return refs.empty() ? std::nullopt : std::optional(refs[0].node);
  }

  void add_column(const ConfigValue* name, std::optional<NodeId> node) {
    if (name != nullptr && node && name->kind == ConfigValue::Kind::Scalar)
      found_.push_back({name->span, *node, name->text, true});
  }

  /// The arguments of dbt's own tests, at any depth.
  void read_tests(const ConfigValue& value, std::optional<NodeId> node) {
    add_column(value.find("column_name"), node);
    add_column(value.find("field"), referred(value.find("to")));
    for (const ConfigValue& item : value.items) read_tests(item, node);
    for (const auto& entry : value.entries) read_tests(entry.value, node);
  }

  void read_rows(const ConfigValue& fixture, std::optional<NodeId> node) {
    for (const ConfigValue& row : items_of(fixture, "rows")) {
      for (const auto& cell : row.entries) {
        if (node) found_.push_back({cell.key.span, *node, cell.key.value, true});
      }
    }
  }

  const View& view_;
  std::vector<OptionMention>& found_;
};

}  // namespace

MappedText with_refs_filled(const View& view, const SourcePtr& file) {
  if (!view.project.front_end) return MappedText(file);
  Edits edits;
  for (const OptionMention& ref : refs_in(view, {file, 0, file->text.size()})) {
    const std::size_t open = file->text.rfind("{{", ref.span.offset);
    const std::size_t close = file->text.find("}}", open);
    if (close == std::string::npos || close < ref.span.offset) continue;
    const RelationName& name = view.project.nodes[ref.node].name;
    edits.push_back({open, close + 2 - open, names::spell(name.schema) + "." + names::spell(name.table)});
  }
  return MappedText(file).edited(std::move(edits));
}

std::vector<OptionMention> dbt_mentions(const View& view, const SourcePtr& file) {
  std::vector<OptionMention> found = refs_in(view, {file, 0, file->text.size()});
  if (!is_yaml(file->path)) return found;
  try {
    const ConfigValue document = project::parse_yaml(file);
    PropertyReader reader(view, found);
    for (const char* key : {"models", "seeds", "snapshots"}) {
      for (const ConfigValue& model : PropertyReader::items_of(document, key)) reader.read_model(model);
    }
    for (const ConfigValue& test : PropertyReader::items_of(document, "unit_tests")) reader.read_unit_test(test);
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): it is among the diagnostics
  }
  return found;
}

}  // namespace hw::lsp
