#include "project/dbt/front_end.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "base/redact.hpp"
#include "base/text.hpp"
#include "project/dbt/cache.hpp"
#include "project/dbt/nodes.hpp"

namespace hw::project::dbt {
namespace {

Json outcomes_json(const std::vector<Outcome>& outcomes) {
  Json all = Json::array();
  for (const Outcome& each : outcomes) {
    all.push_back({{"node", Json::array({each.node.schema, each.node.table})},
                   {"test", each.test},
                   {"status", each.status},
                   {"message", redact(each.message)},
                   {"seconds", each.seconds},
                   {"rows", each.rows ? Json(*each.rows) : Json()}});
  }
  return all;
}

class DbtFrontEnd : public FrontEnd {
 public:
  explicit DbtFrontEnd(std::shared_ptr<Session> session) : session(std::move(session)) {}

  [[nodiscard]] std::vector<duck::Sql> before_run(Warehouse& warehouse) const override {
    return hooks("on-run-start", warehouse, {});
  }

  [[nodiscard]] std::vector<duck::Sql> after_run(Warehouse& warehouse,
                                                 const std::vector<Outcome>& outcomes) const override {
    return hooks("on-run-end", warehouse, outcomes);
  }

  void write_artifacts(const std::string& command, const std::vector<Outcome>& outcomes,
                       const std::string& folder) const override {
    session->helper.call(
        {{"method", "artifacts"}, {"command", command}, {"outcomes", outcomes_json(outcomes)}, {"folder", folder}});
  }

  [[nodiscard]] std::vector<std::string> inputs() const override { return paths; }

  void note_inputs(const Json& answer) {
    for (const char* kind : {"files", "folders"}) {
      for (const auto& [path, state] : answer.at("read").at(kind).items()) paths.push_back(path);
    }
  }

  std::shared_ptr<Session> session;
  std::vector<std::string> paths;
  std::vector<std::string> run_hooks;
  std::map<std::string, Json> plain_models;  ///< by path

 private:
  std::vector<duck::Sql> hooks(const std::string& when, Warehouse& warehouse,
                               const std::vector<Outcome>& outcomes) const {
    if (!contains_name(run_hooks, when)) return {};
    return session->statements(
        session->call({{"method", "hooks"}, {"when", when}, {"outcomes", outcomes_json(outcomes)}}, warehouse));
  }
};

const DbtFrontEnd& front_end_of(const Project& project) { return dynamic_cast<const DbtFrontEnd&>(*project.front_end); }

void add_connections(const Json& connections, Settings& settings) {
  for (const auto& [name, options] : connections.items()) {
    ConnectionSpec spec{{name}, {options.at("connector")}, {.kind = ConfigValue::Kind::Map}};
    for (const auto& [key, value] : options.items()) {
      const std::string text = replace_all(value.get<std::string>(), "${", "$${");
      if (key != "connector") spec.options.entries.push_back({{key}, {ConfigValue::Kind::Scalar, text, true}});
    }
    settings.connections.emplace(name, std::move(spec));
  }
}

/// Nothing where the answer is older than a plain model's file.
std::optional<std::vector<Node>> nodes_of(const Json& answer, const Project& project,
                                          const std::shared_ptr<Session>& session) {
  session->names = TableNames(answer);
  NodeReader reader(project, session);
  std::vector<Node> nodes;
  for (const Json& item : answer.at("nodes")) {
    auto node = reader.node(item);
    if (!node) return std::nullopt;
    nodes.push_back(std::move(*node));
  }
  return nodes;
}

}  // namespace

Profile open(Project& project, const std::string& folder, bool must_have_target) {
  const LoadOptions& options = project.options;
  const Json opening{{"folder", folder},
                     {"target", options.target},
                     {"must_have_target", must_have_target},
                     {"vars", options.dbt_vars},
                     {"assignments", options.variables},
                     {"profiles_folder", options.profiles_folder},
                     {"state_folder", options.state_folder}};
  const auto front_end = std::make_shared<DbtFrontEnd>(std::make_shared<Session>(project.files, opening));
  std::optional<Json> recalled = recall_answer(front_end->session->helper, "profile");
  const Json answer = recalled ? std::move(*recalled) : ask_afresh(front_end->session->helper, "profile");
  front_end->note_inputs(answer);
  project.front_end = front_end;
  return {answer.at("name"),
          answer.at("target"),
          answer.at("targets").get<Names>(),
          answer.at("timezone"),
          answer.at("folders").get<Names>(),
          answer.at("is_default_target")};
}

std::vector<Node> load_nodes(Project& project) {
  const auto front_end = std::make_shared<DbtFrontEnd>(front_end_of(project).session);
  const std::shared_ptr<Session>& session = front_end->session;
  std::optional<Json> answer = recall_answer(session->helper, "project");
  auto nodes = answer ? nodes_of(*answer, project, session) : std::nullopt;
  if (!nodes) {
    answer = ask_afresh(session->helper, "project");
    nodes = nodes_of(*answer, project, session);
  }
  if (!nodes || !answer) throw std::runtime_error("a model changed while the project was being read");

  NodeReader reader(project, session);
  for (const Json& item : answer->at("tests")) project.sql_tests.push_back(reader.test(item));
  for (const Json& problem : answer->at("problems"))
    project.diagnostics.push_back(to_diagnostic(problem, *project.files));
  for (const Json& macro : answer->at("macros"))
    project.macro_files.push_back(make_source(macro.at(0), session->names.in_lake(macro.at(1)).text()));
  for (const auto& [name, each] : answer->at("selections").items())
    project.selections[name] = {each.at("include").get<Names>(), each.at("exclude").get<Names>(),
                                each.at("is_default")};
  add_connections(answer->at("connections"), project.settings);
  answer->at("run_hooks").get_to(front_end->run_hooks);
  front_end->note_inputs(*answer);
  for (Json& item : answer->at("nodes")) {
    if (!item.contains("plain")) continue;
    const std::string path = item.at("path");
    front_end->plain_models.emplace(path, std::move(item));
  }
  project.front_end = front_end;
  return std::move(*nodes);
}

std::optional<Node> reload_model(const Project& project, const Node& node) {
  const DbtFrontEnd& front_end = front_end_of(project);
  const auto item = front_end.plain_models.find(node.span.file->path);
  if (item == front_end.plain_models.end()) return std::nullopt;
  return NodeReader(project, front_end.session).node(item->second);
}

}  // namespace hw::project::dbt
