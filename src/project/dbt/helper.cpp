#include "project/dbt/helper.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "base/install.hpp"
#include "base/interrupt.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"

namespace hw::project::dbt {
namespace {

const Code kDbtProject{"HW1700", "a dbt project cannot be read",
                       "dbt_project.yml, profiles.yml, a package or a YAML file of properties is missing or "
                       "malformed, or two of the project's nodes claim one name."};

const Code kJinja{"HW1701", "Jinja cannot be rendered",
                  "A template is malformed, names something that is not there, or raised an error of its own. The "
                  "error is placed at the innermost line of the project's own files, and its notes list the macros "
                  "that led there or went on from there."};

const Code kUnsupported{"HW1702", "a feature of dbt is not supported",
                        "Headwater runs dbt projects for DuckDB on its own lake, and has no counterpart for this. As "
                        "an error it fails its node, and blocks only what reads that node."};

const Code kHelperFailed{"HW1707", "the helper that renders Jinja failed",
                         "A dbt project is read by a Python process that needs Jinja2, PyYAML and pytz. They come "
                         "with Headwater's wheel. Where the Python in use lacks them, uv installs them once, into "
                         "Headwater's cache. HEADWATER_PYTHON names another Python."};

std::string as_line(const Json& message) { return message.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

Diagnostic to_diagnostic(const Json& problem, const FileProvider& files) {
  static const std::map<std::string, const Code*> kKinds{
      {"project", &kDbtProject}, {"jinja", &kJinja}, {"unsupported", &kUnsupported}, {"helper", &kHelperFailed}};
  static const std::map<std::string, Severity> kSeverities{
      {"error", Severity::Error}, {"warning", Severity::Warning}, {"note", Severity::Note}};
  Diagnostic diagnostic{kKinds.at(problem.at("kind")), kSeverities.at(problem.at("severity")), problem.at("message")};
  problem.at("help").get_to(diagnostic.help);
  problem.at("notes").get_to(diagnostic.notes);
  const std::string path = problem.at("path");
  if (path.empty()) return diagnostic;
  // Its lines may hold passwords.
  const bool is_private = path.ends_with("profiles.yml");
  try {
    if (!is_private) diagnostic.span = {files.read(path)};
  } catch (const Failure&) {
    throw_if_interrupted();
  }
  if (!diagnostic.span.file) {
    const int line = problem.value("line", 0);
    diagnostic.message = fmt::format("{}{}: {}", path, line > 1 ? fmt::format(":{}", line) : "", diagnostic.message);
    return diagnostic;
  }
  const std::size_t size = diagnostic.span.file->text.size();
  diagnostic.span.offset = std::min(problem.at("offset").get<std::size_t>(), size);
  diagnostic.span.length = std::min(problem.at("length").get<std::size_t>(), size - diagnostic.span.offset);
  return diagnostic;
}

void Helper::start() {
  Json opening = opening_;
  opening["root"] = files_->root().string();
  opening["uv"] = find_uv();
  opening["unsaved"] = Json::object();
  for (const auto& [path, file] : files_->unsaved()) opening["unsaved"][path] = file->text;
  child_.emplace(python_module(python_interpreter(), "headwater.dbt", files_->root()));
  child_->send_line(as_line(opening));
}

Json Helper::receive() {
  for (std::string text;;) {
    const Child::Reading line = child_->read_line();
    if (line.kind != Child::Reading::Kind::Line || line.text.empty()) break;
    // A message comes in lines of a bounded length, and a full stop marks its last.
    text.append(line.text, 1);
    if (line.text[0] != '.') continue;
    Json message = Json::parse(text, nullptr, false);
    if (message.is_object()) return message;
    break;
  }
  Diagnostic problem =
      error(kHelperFailed, "the helper that renders Jinja " + describe_status(child_->stop(std::chrono::seconds(1))));
  const std::vector<std::string> printed = split(trim(child_->errors()), '\n');
  problem.notes.assign(printed.end() - std::min<std::ptrdiff_t>(std::ssize(printed), 10), printed.end());
  throw Failure(std::move(problem));
}

Json Helper::call(const Json& request, const Answer& answer) {
  const std::scoped_lock lock(mutex_);
  std::exception_ptr stopped;
  Json message;
  try {
    if (!child_) start();
    child_->send_line(as_line(request));
    while ((message = receive()).contains("ask")) {
      Json reply;
      try {
        reply["answer"] = answer(message["ask"]);
      } catch (const Interrupted&) {
        throw;
      } catch (const Failure& failure) {
        reply["error"] = failure.what();
      } catch (const std::exception&) {
        stopped = std::current_exception();
        reply["stop"] = true;
      }
      child_->send_line(as_line(reply));
    }
  } catch (...) {
    child_.reset();
    throw;
  }
  for (const Json& secret : message.at("secrets")) register_secret(secret.get<std::string>());
  if (stopped) std::rethrow_exception(stopped);
  if (!message.contains("problem")) return std::move(message.at("result"));
  const Diagnostic problem = to_diagnostic(message["problem"], *files_);
  if (message["problem"].at("is_usage").get<bool>()) throw UsageError(problem.message, problem.help);
  throw Failure(problem);
}

}  // namespace hw::project::dbt
