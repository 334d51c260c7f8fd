#include "report/openlineage/run_emitter.hpp"

#include <algorithm>
#include <utility>

#include "analysis/graph.hpp"

namespace hw::report::openlineage {

void RunEmitter::operator()(const run::Event& event) {
  const auto* started = std::get_if<run::event::NodeStarted>(&event);
  const auto* finished = std::get_if<run::event::NodeFinished>(&event);
  if ((started == nullptr && finished == nullptr) || !has_server()) return;
  try {
    if (!transport_) transport_.emplace();
    if (!datasets_) datasets_.emplace(context_.project, std::nullopt);
    started != nullptr ? start(started->name) : end(finished->result);
  } catch (const std::exception& fault) {
    const Diagnostic cause = to_diagnostic(fault);
    if (!problem_)
      problem_ = error(kNotSent, "an OpenLineage event was not sent: " + cause.message, cause.span, cause.help);
  }
}

void RunEmitter::start(const RelationName& name) {
  if (started_.insert(name).second) emit(name, {.state = State::Start});
}

void RunEmitter::end(const run::NodeResult& result) {
  Transition transition{.state = State::Complete, .error = result.error()};
  for (const auto& sink : result.sinks) {
    if (sink.status == "delivered") transition.sinks.push_back(datasets_->entity(sink.connection, sink.entity));
  }
  if (result.status == run::Status::Failed) transition.state = State::Fail;
  if (result.status == run::Status::Blocked) transition.state = State::Abort;
  if (result.is_written) transition.rows = result.rows;
  if (!started_.contains(result.name) && transition.state != State::Fail && transition.sinks.empty()) return;
  start(result.name);
  emit(result.name, std::move(transition));
}

void RunEmitter::emit(const RelationName& name, Transition transition) {
  if (analysis_ != context_.analysis) {
    analysis_ = context_.analysis;
    graph_ = analysis::build_graph(context_.project, *analysis_);
    index_.emplace(graph_);
  }
  transition.time = now();
  transition.run_id = context_.journal.run_id();
  if (const auto* relation = index_->find(name.str())) {
    transport_->send(event_text(*index_, *datasets_, *relation, transition));
  }
}

std::optional<Diagnostic> RunEmitter::finish() {
  std::optional<Diagnostic> problem = transport_ ? transport_->finish() : std::nullopt;
  if (!problem) problem = problem_;
  if (problem) problem->severity = Severity::Warning;
  return problem;
}

}  // namespace hw::report::openlineage
