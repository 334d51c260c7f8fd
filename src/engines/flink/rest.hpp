#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "engines/flink/settings.hpp"

namespace hw::engines::flink {

extern const Code kUnreachable;
extern const Code kRefused;

/// One of Flink's REST APIs. Each call throws a Failure, with kRefused where the server gave its reason.
class Rest {
 public:
  /// `description` is for messages: "the gateway of `streams`".
  Rest(Address address, std::string description, Span span, std::string help);

  [[nodiscard]] nlohmann::json get(const std::string& path) const;
  /// Null where the server does not have it.
  [[nodiscard]] nlohmann::json find(const std::string& path) const;
  [[nodiscard]] nlohmann::json post(const std::string& path, const nlohmann::json& body) const;
  void patch(const std::string& path) const;
  /// Ignores any failure.
  void discard(const std::string& path) const noexcept;

 private:
  [[nodiscard]] nlohmann::json call(const char* method, const std::string& path, const std::string& body,
                                    bool may_be_absent) const;

  Address address_;
  std::string description_;
  Span span_;
  std::string help_;
};

/// The line of a Java stack trace that says what went wrong, without secrets.
std::string root_cause(const std::string& trace);

}  // namespace hw::engines::flink
