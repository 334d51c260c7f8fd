#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/redact.hpp"
#include "base/text.hpp"
#include "connect/acceptance/checks.hpp"

namespace hw::connect::acceptance {
namespace {

constexpr const char* kUnknownOption = "no_such_option";

bool sounds_secret(const OptionSpec& option) {
  constexpr std::array kEndings{"password",   "passwd",  "passphrase", "secret", "secret_key",
                                "access_key", "api_key", "apikey",     "token",  "private_key"};
  const std::string name = lower(option.name);
  return !option.path && std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

void expect_named(const std::optional<Diagnostic>& failure, const std::string& where) {
  if (!failure || is_misbehaviour(*failure) || failure->message.find(kUnknownOption) == std::string::npos) {
    fail(fmt::format("an unknown option of {} is not refused by name", where));
  }
}

/// Everything that a user would be shown of the failures of a connection with these options.
std::string complaints_of(Rig& rig, const project::ConnectionSpec& connection) {
  // In a database of its own, since a built-in connector leaves its credentials there.
  duck::Connection duck{duck::Database()};
  std::string shown;
  const auto attempt = [&](const std::function<void(Connector&)>& work) {
    const auto failure = failure_of([&] { work(*open_connection(rig.project(), connection)); });
    if (failure) shown += redact(join({failure->message, failure->help, join(failure->notes, "\n")}, "\n"));
  };
  if (!rig.can().modes.empty()) {
    const Columns columns = rig.duck().describe(sample_rows(0, 1));
    const WriteRequest request{rig.new_sink(), columns, sample_rows(0, 1), std::nullopt, random_id(), rig.attempt()};
    attempt([&](Connector& connector) { connector.write(duck, request); });
  }
  if (rig.can().source) {
    const Origin origin = rig.specimen();
    const Options options = resolve_options(origin.options, rig.type().info.source_options, rig.project().root);
    attempt([&](Connector& connector) { connector.read(duck, {.options = options, .attempt = rig.attempt()}); });
  }
  return shown;
}

}  // namespace

Outcome check_options(Rig& rig) {
  const ConnectorInfo& info = rig.type().info;
  if (rig.can().source && !rig.can().modes.empty() &&
      std::ranges::count(info.source_options, info.entity_option, &OptionSpec::name) == 0) {
    fail("`entity_option` names none of its source options");
  }
  project::ConnectionSpec connection = rig.connection();
  connection.options = with_option(connection.options, kUnknownOption, "1");
  expect_named(failure_of([&] { open_connection(rig.project(), connection); }), "a connection");
  if (rig.process() == nullptr) return passed();

  // Headwater checks against what was declared at installation, so the process must check for itself too.
  Options options = resolve_options(rig.connection().options, info.connection_options, rig.project().root);
  options[kUnknownOption] = "1";
  expect_named(failure_of([&] { dynamic_cast<ProcessConnector&>(*rig.type().open(options)).open(); }), "`open`");
  if (!rig.can().source) return passed();
  options = resolve_options(rig.specimen().options, info.source_options, rig.project().root);
  options[kUnknownOption] = "1";
  expect_named(failure_of([&] { rig.connector().describe(rig.duck(), {.options = options}); }), "a source");
  return passed();
}

Outcome check_redaction(Rig& rig) {
  const ConnectorInfo& info = rig.type().info;
  for (const auto* options : {&info.connection_options, &info.source_options}) {
    for (const auto& option : *options) {
      if (sounds_secret(option) && !option.secret) fail(fmt::format("`{}` is not declared secret", option.name));
    }
  }
  // It needs quoting in SQL and in URLs, and any long part of it is easy to find.
  const std::string marker = random_id();
  const std::string wrong = marker.substr(0, 16) + "' @/" + marker.substr(16);
  project::ConnectionSpec connection = rig.connection();
  bool replaced = false;
  for (const auto& option : info.connection_options) {
    // A secret that also says where the server is, such as a URL, stays: no other server may be approached.
    if (!option.secret || option.kind != OptionSpec::Kind::Text || !sounds_secret(option)) continue;
    connection.options = with_option(connection.options, option.name, wrong);
    replaced = true;
  }
  if (!replaced) return skipped("the connector has no password, token or secret key");

  const std::string shown = complaints_of(rig, connection);
  constexpr std::size_t kTelling = 8;
  for (std::size_t at = 0; at + kTelling <= marker.size(); ++at) {
    if (shown.find(marker.substr(at, kTelling)) == std::string::npos) continue;
    fail("an error shows a wrong password in a form that Headwater cannot recognise, such as cut short");
  }
  return passed();
}

}  // namespace hw::connect::acceptance
