#include "base/redact.hpp"

#include <mutex>
#include <vector>

#include "base/text.hpp"

namespace hw {
namespace {

std::mutex secrets_mutex;
std::vector<std::string> secrets;

}  // namespace

void register_secret(std::string_view value) {
  const std::scoped_lock lock(secrets_mutex);
  secrets.emplace_back(value);
}

std::string redact(std::string_view text) {
  const std::scoped_lock lock(secrets_mutex);
  std::string result(text);
  for (const auto& secret : secrets) result = replace_all(result, secret, "***");
  return result;
}

}  // namespace hw
