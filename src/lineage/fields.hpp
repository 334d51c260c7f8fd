#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lineage/facts.hpp"

/// Paths into structs are dotted, and compare without regard to case. They pass through lists: `items.sku` is the
/// `sku` of any element of `items`.
namespace hw::lineage {

std::string join_path(std::string_view outer, std::string_view inner);

/// What is left of `path` inside `outer`, which is empty where they are equal. Nothing where it lies elsewhere.
std::optional<std::string_view> path_inside(std::string_view outer, std::string_view path);

/// Of a value's inputs, those of one of its fields.
std::vector<Input> inputs_of_field(const std::vector<Input>& inputs, std::string_view field);

/// The part of a value that `input` changes when `changed` does, a field of the input's column. Nothing for none.
std::optional<std::string> field_reached(const Input& input, std::string_view changed);

}  // namespace hw::lineage
