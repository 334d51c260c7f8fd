#include "engines/spark/spark.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/install.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "connect/process/session.hpp"
#include "engines/spark/translate.hpp"

namespace hw::engines::spark {
namespace {

using connect::Message;

constexpr std::size_t kLongestCause = 400;

const Code kJobFailed{"HW0802", "a Spark job failed",
                      "Spark refused the job, a value made it fail, or the cluster could not be reached. The lake is "
                      "as it was. A lost connection is tried again, and `headwater retry` finishes the run later. "
                      "Spark's own pages list the job under the model's name."};

Message request(const Cluster& cluster, const Job& job) {
  Message inputs = Message::array();
  for (std::size_t i = 0; i < job.files.size(); ++i) {
    const Input& input = job.translation.inputs.at(i);
    Message columns = Message::array();
    for (const auto& column : input.columns)
      columns.push_back({{"name", column.name}, {"type", type_name(column.type)}});
    inputs.push_back({{"view", input.view}, {"columns", columns}, {"files", job.files[i]}});
  }
  return {{"remote", cluster.settings.at("remote")},
          {"model", job.model},
          {"inputs", inputs},
          {"query", job.translation.query},
          {"names", job.names},
          {"folder", job.folder},
          {"split_by", job.split_by ? Message(*job.split_by) : Message()}};
}

class Spark : public Engine {
 public:
  [[nodiscard]] std::string_view type() const override { return "spark"; }
  [[nodiscard]] std::vector<std::string> setting_keys() const override { return {"remote"}; }
  [[nodiscard]] bool has_infinite_times() const override { return false; }

  /// Whatever follows the address is a parameter, and one that Spark does not know is sent as a header.
  void check_setting(const std::string& /*key*/, const Located<std::string>& value) const override {
    const auto& [remote, span] = value;
    for (const auto& parameter : split(remote, ';')) {
      const std::size_t equals = parameter.find('=');
      if (equals != std::string::npos &&
          !contains_name({"use_ssl", "user_id", "user_agent"}, parameter.substr(0, equals)))
        register_secret(parameter.substr(equals + 1));
    }
    if (!remote.starts_with("sc://"))
      throw Failure(kWrongSettings, "`remote` is not a Spark Connect address", span, "write it as sc://HOST:15002");
  }

  Translation translate(duck::Connection& connection, const std::string& timezone, const std::vector<duck::Sql>& setup,
                        const duck::Sql& query) const override {
    return spark::translate(connection, timezone, setup, query);
  }

  [[nodiscard]] std::int64_t submit(const Cluster& cluster, const Job& job,
                                    const std::filesystem::path& directory) const override {
    const auto explain = [&](const Message& error) {
      Diagnostic diagnostic = connect::describe_error(kJobFailed, error);
      // It is redacted by now, so no part of a secret is left by the cut.
      const std::string_view cause = diagnostic.message;
      const std::size_t end = cause.size() > kLongestCause ? character_start(cause, kLongestCause) : cause.size();
      diagnostic.message = fmt::format("{} failed on `{}`: {}", job.model, cluster.name, cause.substr(0, end));
      return diagnostic;
    };
    connect::Session client({.name = fmt::format("the Spark client for {}", job.model),
                             .process = python_module(python_interpreter(), "headwater.spark", directory),
                             .explain = explain});
    return client.call("run", request(cluster, job)).at("rows").get<std::int64_t>();
  }
};

}  // namespace

const Engine& engine() {
  static const Spark kSpark;
  return kSpark;
}

}  // namespace hw::engines::spark
