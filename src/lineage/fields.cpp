#include "lineage/fields.hpp"

#include "base/text.hpp"

namespace hw::lineage {

std::string join_path(std::string_view outer, std::string_view inner) {
  return std::string(outer).append(outer.empty() || inner.empty() ? "" : ".").append(inner);
}

std::optional<std::string_view> path_inside(std::string_view outer, std::string_view path) {
  if (outer.empty()) return path;
  if (!iequals(outer, path.substr(0, outer.size()))) return std::nullopt;
  if (path.size() == outer.size()) return "";
  if (path[outer.size()] != '.') return std::nullopt;
  return path.substr(outer.size() + 1);
}

std::vector<Input> inputs_of_field(const std::vector<Input>& inputs, std::string_view field) {
  std::vector<Input> result;
  for (const Input& input : inputs) {
    if (const auto rest = path_inside(field, input.into)) {
      result.emplace_back(input).into = *rest;
    } else if (const auto deeper = path_inside(input.into, field)) {
      Input& narrowed = result.emplace_back(input);
      narrowed.into.clear();
      if (input.same_shape) narrowed.field = join_path(input.field, *deeper);
    }
  }
  normalize(result);
  return result;
}

std::optional<std::string> field_reached(const Input& input, std::string_view changed) {
  if (const auto rest = path_inside(input.field, changed)) return join_path(input.into, input.same_shape ? *rest : "");
  if (path_inside(changed, input.field)) return input.into;
  return std::nullopt;
}

}  // namespace hw::lineage
