#include "engines/spark/job.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/install.hpp"
#include "base/text.hpp"
#include "connect/process/session.hpp"

namespace hw::engines::spark {
namespace {

using connect::Message;

constexpr std::size_t kLongestCause = 400;

const Code kJobFailed{"HW0802", "a Spark job failed",
                      "Spark refused the job, a value made it fail, or the cluster could not be reached. The lake is "
                      "as it was. A lost connection is tried again, and `headwater retry` finishes the run later. "
                      "Spark's own pages list the job under the model's name."};

Message request(const Engine& engine, const Job& job) {
  Message inputs = Message::array();
  for (std::size_t i = 0; i < job.files.size(); ++i) {
    const Input& input = job.translation.inputs.at(i);
    Message columns = Message::array();
    for (const auto& column : input.columns)
      columns.push_back({{"name", column.name}, {"type", type_name(column.type)}});
    inputs.push_back({{"view", input.view}, {"columns", columns}, {"files", job.files[i]}});
  }
  return {{"remote", engine.remote},
          {"model", job.model},
          {"inputs", inputs},
          {"query", job.translation.query},
          {"names", job.names},
          {"folder", job.folder},
          {"split_by", job.split_by ? Message(*job.split_by) : Message()}};
}

}  // namespace

std::int64_t submit(const Engine& engine, const Job& job, const std::filesystem::path& directory) {
  const auto explain = [&](const Message& error) {
    Diagnostic diagnostic = connect::describe_error(kJobFailed, error);
    // It is redacted by now, so no part of a secret is left by the cut.
    const std::string_view cause = diagnostic.message;
    const std::size_t end = cause.size() > kLongestCause ? character_start(cause, kLongestCause) : cause.size();
    diagnostic.message = fmt::format("{} failed on `{}`: {}", job.model, engine.name, cause.substr(0, end));
    return diagnostic;
  };
  connect::Session client({.name = fmt::format("the Spark client for {}", job.model),
                           .process = connect::python_module(python_interpreter(), "headwater.spark", directory),
                           .explain = explain});
  return client.call("run", request(engine, job)).at("rows").get<std::int64_t>();
}

}  // namespace hw::engines::spark
