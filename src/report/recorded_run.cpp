#include "report/recorded_run.hpp"

#include "report/openlineage/run_emitter.hpp"
#include "report/run_record.hpp"

namespace hw::report {

run::RunReport run_and_record(const std::filesystem::path& project_root,
                              const std::function<const project::Project&()>& load, const run::Request& request,
                              const run::Caller& caller) {
  const bool is_whole = request.selectors.include.empty() && request.selectors.exclude.empty() && !request.resumption;
  RunRecorder recorder(project_root, request.selectors.load.target, request.run_id, is_whole);
  std::optional<openlineage::RunEmitter> emitter;
  run::Caller recording = caller;
  recording.observe = [&](const run::Event& event) {
    // What went wrong with the lineage is said before the run's last event.
    if (emitter && std::holds_alternative<run::event::RunFinished>(event)) {
      if (const auto problem = emitter->finish()) recording.observe(run::event::Message{*problem});
    }
    recorder(event);
    if (emitter) (*emitter)(event);
    caller.observe(event);
  };
  recording.on_begin = [&](const run::Context& context, lake::Lake& lake) {
    recorder.log(lake);
    emitter.emplace(context);
  };
  recording.on_end = [&](lake::Lake& lake, const std::exception* failure) {
    emitter.reset();
    recorder.end(failure);
    if (const auto problem = recorder.log(lake)) caller.observe(run::event::Message{*problem});
  };

  const project::Project* project = nullptr;
  const auto end = [&](const std::exception* failure) {
    recorder.end(failure);
    if (project != nullptr) recorder.log_if_free(*project);
  };
  try {
    project = &load();
    run::RunReport report = run::run_project(*project, request, recording, Cancellation::current());
    end(nullptr);
    return report;
  } catch (const UsageError&) {
    recorder.discard();
    throw;
  } catch (const std::exception& failure) {
    end(&failure);
    throw;
  }
}

}  // namespace hw::report
