#include "project/dbt/plain.hpp"

#include "base/text.hpp"

namespace hw::project::dbt {
namespace {

/// "ref orders" for `ref('orders')`. Empty for what is no such call.
std::string call_key(std::string_view call) {
  const std::size_t open = call.find('(');
  if (open == std::string_view::npos || !call.ends_with(')')) return "";
  std::string key(trim(call.substr(0, open)));
  for (const std::string& written : split(call.substr(open + 1, call.size() - open - 2), ',')) {
    const std::string_view text = trim(written);
    if (text.size() < 3 || (text[0] != '\'' && text[0] != '"') || text.back() != text[0]) return "";
    const std::string_view name = text.substr(1, text.size() - 2);
    if (name.find_first_of("'\"\\ ") != std::string_view::npos) return "";
    key.append(" ").append(name);
  }
  return key;
}

bool may_be_commented(std::string_view before) {
  const std::size_t opened = before.rfind("/*");
  return before.find("--", before.rfind('\n') + 1) != std::string_view::npos ||
         (opened != std::string_view::npos && before.rfind("*/") + 1 <= opened);
}

}  // namespace

std::optional<PlainModel> render_plain(const SourcePtr& file, const TableNames& names) {
  const std::string_view text = file->text;
  PlainModel model;
  Edits edits;
  for (std::size_t at = text.find('{'); at != std::string_view::npos && at + 1 < text.size(); at = text.find('{', at)) {
    const char kind = text[at + 1];
    if (kind == '%') return std::nullopt;
    if (kind != '{' && kind != '#') {
      ++at;
      continue;
    }
    const std::size_t end = text.find(kind == '{' ? "}}" : "#}", at + 2);
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view inside = text.substr(at + 2, end - at - 2);
    if (inside.starts_with('-') || inside.ends_with('-')) return std::nullopt;
    edits.push_back({at, end + 2 - at, ""});
    at = end + 2;
    if (kind == '#') continue;
    if (trim(inside).starts_with("config")) {
      model.config += trim(inside);
      continue;
    }
    const auto referred = names.references.find(call_key(trim(inside)));
    if (referred == names.references.end() || may_be_commented(text.substr(0, edits.back().offset)))
      return std::nullopt;
    edits.back().text = referred->second.text;
    model.reads.push_back(referred->second.name);
  }
  model.text = names.in_lake(MappedText(file).edited(std::move(edits)));
  return model;
}

}  // namespace hw::project::dbt
