#include "dbt/sql/places.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "dbt/sql/dialect.hpp"

namespace hw::dbt {
namespace {

using duck::Token;

bool ends_select_list(const std::vector<Token>& tokens, std::size_t at) {
  const Token& token = tokens[at];
  if (token.kind != duck::TokenKind::Word || at == 0) return false;
  const Token& before = tokens[at - 1];
  if (before.is(".") || before.is("as") || before.is("*") || before.is("within"))
    return token.is("from") && before.is("*");
  if (token.is("from")) return !before.is("distinct");
  for (const char* word : {"where", "group", "having", "qualify", "order", "limit", "union", "except", "intersect"}) {
    if (token.is(word)) return true;
  }
  return false;
}

}  // namespace

Places::Places(const Node& node, const ModelSql& model, const Warehouse& warehouse)
    : file_(node.compiled), model_(model) {
  if (!model.query) return;
  const MappedText quoted = MappedText(file_->text).edited(quote_edits(file_->text, warehouse));
  const std::vector<Token> tokens = duck::tokenize(quoted.text());
  // For each open bracket, the first token of the select item that is being read there, if one is.
  std::vector<std::optional<std::size_t>> starts(1);
  const auto finish = [&](std::size_t after) {
    if (starts.back() && *starts.back() < after) {
      const Token& last = tokens[after - 1];
      items_.push_back({quoted.file_offset(tokens[*starts.back()].offset), quoted.file_end(last.end()), last.value()});
    }
    starts.back().reset();
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.is("(") || token.is("[") || token.is("{")) {
      starts.emplace_back();
    } else if (token.is(")") || token.is("]") || token.is("}")) {
      finish(i);
      if (starts.size() > 1) starts.pop_back();
    } else if (token.is("select") || (starts.back() && token.is(",")) || (starts.back() == i && token.is("distinct"))) {
      finish(i);
      starts.back() = i + 1;
    } else if (starts.back() && ends_select_list(tokens, i)) {
      finish(i);
    }
  }
  finish(tokens.size());
}

Span Places::item(std::optional<std::size_t> offset, const std::string& name) const {
  const auto span = [&](const Item& item) { return Span{file_, item.begin, item.end - item.begin}; };
  if (offset && !model_.translated) {
    const std::size_t at = model_.sql.file_offset(*offset);
    const auto around =
        std::ranges::find_if(items_, [&](const Item& item) { return item.begin <= at && at < item.end; });
    if (around != items_.end()) return span(*around);
  }
  // An item that only copies the column says less than the one that computes it.
  const Item* found = nullptr;
  for (const Item& item : items_) {
    const bool computes = item.end - item.begin > name.size() + 2;
    if (iequals(item.last_word, name) && (found == nullptr || computes)) found = &item;
  }
  return found != nullptr ? span(*found) : Span{file_};
}

Span Places::name(std::optional<std::size_t> offset) const {
  if (!offset || model_.translated) return {file_};
  const std::vector<Token> tokens = duck::tokenize(std::string_view(model_.sql.text()).substr(*offset));
  const auto key = read_table_key(tokens, 0, Warehouse{});
  const std::size_t begin = model_.sql.file_offset(*offset);
  return {file_, begin, key ? model_.sql.file_end(*offset + tokens[key->end - 1].end()) - begin : 0};
}

}  // namespace hw::dbt
