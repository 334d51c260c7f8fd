#include "mcp/server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/embedded.hpp"
#include "base/install.hpp"
#include "base/text.hpp"
#include "mcp/tools.hpp"

namespace hw {
std::span<const EmbeddedFile> tool_files();
}

namespace hw::mcp {
namespace {

using live::RpcCode;
using live::RpcError;

constexpr std::size_t kUsualLimit = 50;
constexpr std::size_t kLargestLimit = 200;
constexpr std::size_t kLargestAnswer = 40'000;

/// The newest first.
const std::vector<std::string> kVersions = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

constexpr const char* kInstructions =
    "A Headwater project: SQL models on DuckDB, with the type and lineage of every column. No tool writes anything. "
    "Before you change a model, ask `impact` about its columns and `check_draft` about the new text. Every list in an "
    "answer is one page: while `next_offset` is not null, call again with it as `offset`.";

/// tools.json, with what all tools share.
Json make_tools() {
  Json tools = Json::array();
  for (Json& tool : Json::parse(tool_files().front().content)) {
    tool["input"]["offset"] = {{"type", "integer"}, {"minimum", 0}, {"description", "Where each list starts"}};
    tool["input"]["limit"] = {
        {"type", "integer"}, {"minimum", 1}, {"maximum", kLargestLimit}, {"default", kUsualLimit}};
    tool["output"]["totals"] = {{"type", "object"}, {"description", "The length of each whole list"}};
    tool["output"]["next_offset"] = {{"type", Json::array({"integer", "null"})}};
    tools.push_back({{"name", tool["name"]},
                     {"description", tool["description"]},
                     {"inputSchema",
                      {{"type", "object"},
                       {"properties", tool["input"]},
                       {"required", tool["required"]},
                       {"additionalProperties", false}}},
                     {"outputSchema",
                      {{"type", "object"}, {"properties", tool["output"]}, {"required", Json::array({"next_offset"})}}},
                     {"annotations", {{"readOnlyHint", true}, {"openWorldHint", false}}}});
  }
  return tools;
}

bool fits(const Json& value, const Json& schema) {
  if (schema.at("type") == "string")
    return value.is_string() && value.get<std::string>().find('\0') == std::string::npos;
  if (schema.at("type") == "array")
    return value.is_array() &&
           std::ranges::all_of(value, [&](const Json& item) { return fits(item, schema.at("items")); });
  return value.is_number_unsigned() && value.get<std::uint64_t>() >= schema.at("minimum").get<std::uint64_t>() &&
         value.get<std::uint64_t>() <= schema.value("maximum", std::uint64_t{1} << 53U);
}

void check_arguments(const Json& arguments, const Json& schema) {
  if (!arguments.is_object()) throw UsageError("the arguments must be an object");
  const Json& properties = schema.at("properties");
  std::vector<std::string> names;
  for (const auto& property : properties.items()) names.push_back(property.key());
  for (const auto& argument : arguments.items()) {
    const std::string& name = argument.key();
    if (!properties.contains(name))
      throw UsageError(fmt::format("there is no argument `{}`", name), "there are " + quoted_list(names));
    if (!fits(argument.value(), properties.at(name)))
      throw UsageError(fmt::format("`{}` does not fit its schema, {}", name, properties.at(name).dump()));
  }
  for (const Json& name : schema.at("required")) {
    if (!arguments.contains(name)) throw UsageError(fmt::format("`{}` is missing", name.get<std::string>()));
  }
}

/// `whole` with each of its lists cut to the page, and their lengths added to `totals`.
Json cut_lists(const Json& whole, const Page& page, const std::string& prefix, Json& totals) {
  Json part = Json::object();
  for (const auto& entry : whole.items()) {
    const Json& value = entry.value();
    Json& kept = part[entry.key()];
    if (value.is_array()) {
      totals[prefix + entry.key()] = value.size();
      kept = Json::array();
      for (std::size_t i = page.offset; i < std::min(value.size(), page.offset + page.limit); ++i)
        kept.push_back(value[i]);
    } else {
      kept = value.is_object() ? cut_lists(value, page, prefix + entry.key() + ".", totals) : value;
    }
  }
  return part;
}

Json page_of(const Json& whole, const Page& page) {
  Json totals = Json::object();
  Json part;
  bool has_more = false;
  if (whole.contains("truncated")) {
    // A query's rows start at the page, and nobody has counted the rest.
    part = cut_lists({{"rows", whole.at("rows")}}, {0, page.limit}, "", totals);
    part["columns"] = whole.at("columns");
    has_more = whole.at("truncated").get<bool>() || whole.at("rows").size() > page.limit;
  } else {
    part = cut_lists(whole, page, "", totals);
    has_more = std::ranges::any_of(
        totals, [&](const Json& total) { return total.get<std::size_t>() > page.offset + page.limit; });
    part["totals"] = totals;
  }
  part["next_offset"] = has_more ? Json(page.offset + page.limit) : Json();
  return part;
}

Json text_content(const std::string& text) { return Json::array({Json{{"type", "text"}, {"text", text}}}); }

Json answer_call(Services& services, const Json& tools, const Json& params) {
  const auto name = params.at("name").get<std::string>();
  const auto tool = std::ranges::find_if(tools, [&](const Json& one) { return one.at("name") == name; });
  if (tool == tools.end()) throw RpcError(RpcCode::BadParameters, fmt::format("there is no tool `{}`", name));
  try {
    const Json given = params.value("arguments", Json());
    const Json arguments = given.is_null() ? Json::object() : given;
    check_arguments(arguments, tool->at("inputSchema"));
    Page page{arguments.value("offset", std::size_t{0}), arguments.value("limit", kUsualLimit)};
    const Json whole = call_tool(services, name, arguments, page);
    std::string text = report::to_text(page_of(whole, page), false);
    while (text.size() > kLargestAnswer && page.limit > 1) {
      page.limit /= 2;
      text = report::to_text(page_of(whole, page), false);
    }
    return {{"content", text_content(text)}, {"structuredContent", Json::parse(text)}, {"isError", false}};
  } catch (const std::exception& failure) {
    // As a result and not a protocol error, so that the agent reads it and can try again.
    return {{"content", text_content(live::failure_text(failure))}, {"isError", true}};
  }
}

Json answer_request(Services& services, const Json& tools, const live::Message& request) {
  if (request.method == "tools/call") return answer_call(services, tools, request.params);
  if (request.method == "tools/list") return {{"tools", tools}};
  if (request.method == "ping") return Json::object();
  if (request.method != "initialize") throw RpcError(RpcCode::NoSuchMethod, "there is no method " + request.method);
  const auto asked = request.params.at("protocolVersion").get<std::string>();
  return {{"protocolVersion", contains_name(kVersions, asked) ? asked : kVersions.front()},
          {"capabilities", {{"tools", Json::object()}}},
          {"serverInfo", {{"name", "headwater"}, {"version", program_version()}}},
          {"instructions", kInstructions}};
}

}  // namespace

void serve(Services& services) {
  const Json tools = make_tools();
  live::Peer peer({false, "notifications/cancelled", "requestId", false});
  while (!peer.has_ended() && !interrupted()) {
    const auto request = peer.next(std::chrono::seconds(1));
    if (request && !request->id.is_null())
      peer.answer(*request, [&] { return answer_request(services, tools, *request); });
  }
}

}  // namespace hw::mcp
