#include <fmt/core.h>

#include <iostream>

#include "analysis/compile/compiler.hpp"
#include "base/text.hpp"
#include "live/sample.hpp"
#include "mcp/tools.hpp"

namespace hw::mcp {
namespace {

/// For opening the lake, beyond the query's own time.
constexpr Duration kGrace{10};

}  // namespace

Json run_query(const Services& services, const std::string& sql, const Page& page) {
  using Kind = Child::Reading::Kind;
  Child worker(services.query_worker);
  worker.send_line(
      Json{{"sql", sql}, {"offset", page.offset}, {"limit", page.limit}, {"seconds", services.query_time.count()}}
          .dump());
  // It first reads the project, which is not the query's time.
  auto reading = worker.read_line();
  if (reading.kind == Kind::Line) reading = worker.read_line(services.query_time + kGrace);
  if (reading.kind == Kind::TimedOut)
    throw Failure(live::kSampleLimit, "the query took longer than " + format_duration(services.query_time));
  if (reading.kind == Kind::TooLong)
    throw Failure(live::kSampleLimit, "the rows are too large", {}, "select fewer columns");
  if (reading.kind == Kind::Closed)
    throw Failure(live::kSampleLimit, fmt::format("the process that runs the query ended: {}", trim(worker.errors())));
  Json answer = Json::parse(reading.text);
  if (answer.contains("error")) throw std::runtime_error(answer["error"].get<std::string>());
  return answer;
}

void answer_query(const project::Project& project) {
  std::string line;
  std::getline(std::cin, line);
  const Json request = Json::parse(line);
  report::print("ready\n");
  Json answer;
  try {
    Diagnostics of_other_macros;
    const SourcePtr source = make_source("<query>", request.at("sql").get<std::string>());
    const analysis::Script script = analysis::Compiler(project, of_other_macros).compile(source);
    answer = live::sample_rows(project, script,
                               {request.at("limit").get<std::size_t>(), request.at("offset").get<std::size_t>(),
                                Duration(request.at("seconds").get<std::int64_t>()), true});
  } catch (const Failure& failure) {
    answer = {{"error", live::failure_text(failure)}};
  }
  report::print_document(report::to_text(answer, false));
}

}  // namespace hw::mcp
