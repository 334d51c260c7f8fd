#include "connect/databases/login.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/redact.hpp"
#include "base/text.hpp"

namespace hw::connect::databases {
namespace {

const Code kUrl{"HW0551", "malformed database URL",
                "A connection's `url:` has the form scheme://user:password@host:port/database?option=value, where each "
                "part may be left out and special characters are percent-encoded. Its options are the connection's."};

std::string decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      plain += static_cast<char>(byte);
      i += 2;
    } else {
      plain += text[i];
    }
  }
  return plain;
}

/// Removes from `text`, and returns, what follows the character at `at`.
std::string_view cut(std::string_view& text, std::size_t at) {
  if (at == std::string_view::npos) return {};
  const std::string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

Options parse_url(std::string_view url, const std::vector<std::string>& schemes, const std::vector<OptionSpec>& specs) {
  // No message quotes the URL: a password that is not encoded could be in any part of it.
  const auto malformed = [&](const std::string& why) {
    return Failure(kUrl, "the connection's `url` " + why, {},
                   fmt::format("write {}://user:password@host:port/database, with special characters percent-encoded",
                               schemes.front()));
  };
  const auto start = url.find("://");
  if (start == std::string_view::npos || !contains_name(schemes, url.substr(0, start))) {
    throw malformed(fmt::format("does not start with {}://", schemes.front()));
  }
  std::string_view account = url.substr(start + 3);
  std::string_view host = account;
  if (const auto at = account.rfind('@'); at != std::string_view::npos) {
    host = cut(account, at);
  } else {
    account = {};
  }
  const auto password = cut(account, account.find(':'));
  const auto parameters = cut(host, host.find('?'));
  const auto database = cut(host, host.find('/'));
  const auto port = cut(host, host.find(':', host.starts_with('[') ? host.find(']') : 0));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!port.empty() && !parse_integer(port)) throw malformed("has a port that is not a number");

  Options login = Options::object();
  const auto set = [&](const std::string& key, std::string_view value) {
    if (!value.empty()) login[key] = decoded(value);
  };
  set("user", account);
  set("password", password);
  set("host", host);
  set("port", port);
  set("database", database);
  for (const auto& parameter : split(parameters, '&')) {
    std::string_view key = parameter;
    const auto value = cut(key, key.find('='));
    if (key.empty()) continue;
    if (key == "url" || std::ranges::find(specs, key, &OptionSpec::name) == specs.end()) {
      throw malformed(fmt::format("has the parameter `{}`, which is not an option of the connection", key));
    }
    set(std::string(key), value);
  }
  if (login.contains("password")) register_secret(login["password"].get<std::string>());
  return login;
}

}  // namespace

Options login_of(const Options& options, const std::vector<std::string>& schemes,
                 const std::vector<OptionSpec>& specs) {
  Options login =
      options.contains("url") ? parse_url(options.at("url").get<std::string>(), schemes, specs) : Options::object();
  for (const auto& [key, value] : options.items()) {
    if (key != "url") login[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return login;
}

Options postgres_login(const Options& options, const std::vector<OptionSpec>& specs) {
  auto in_url = specs;
  std::erase_if(in_url, [](const OptionSpec& spec) { return spec.name == "publication"; });
  Options login = login_of(options, {"postgres", "postgresql"}, in_url);
  login.erase("publication");
  login.emplace("connect_timeout", "10");
  login.emplace("client_encoding", "UTF8");
  login.emplace("fallback_application_name", "headwater");
  return login;
}

}  // namespace hw::connect::databases
