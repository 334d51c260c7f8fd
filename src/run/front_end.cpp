#include "run/front_end.hpp"

#include "run/write/hooks.hpp"

namespace hw::run {
namespace {

class StoredWarehouse : public project::Warehouse {
 public:
  StoredWarehouse(const Context& context, lake::Lake& lake) : context_(context), connection_(lake.connection()) {}

  std::optional<Relation> find(const RelationName& name) override {
    const lake::StoredTable* table = context_.journal.state().find(name);
    return table == nullptr ? std::nullopt : std::optional(Relation{table->columns, table->is_view});
  }
  Columns describe(const duck::Sql& query) override { return connection_.describe(query); }
  Rows query(const duck::Sql& query) override { return project::read_rows(connection_, query); }
  duck::Connection& running() override { return connection_; }

 private:
  const Context& context_;
  duck::Connection& connection_;
};

void commit_hooks(Context& context, lake::Lake& lake, const std::vector<duck::Sql>& statements, const char* message) {
  if (statements.empty()) return;
  try {
    context.journal.begin();
    run_hooks(context, lake.connection(), statements, nullptr);
    context.journal.commit(message);
  } catch (...) {
    context.journal.rollback();
    throw;
  }
}

}  // namespace

std::vector<project::Outcome> outcomes_of(const RunReport& report) {
  std::vector<project::Outcome> outcomes;
  for (const NodeResult& node : report.nodes) {
    outcomes.push_back(
        {node.name, "", std::string(to_string(node.status)), node.error().value_or(""), node.seconds, node.rows});
    for (const auto& test : node.tests) outcomes.push_back({node.name, test.name, test.status, "", 0, test.failures});
  }
  return outcomes;
}

void run_opening_hooks(Context& context, lake::Lake& lake) {
  if (!context.project.front_end) return;
  StoredWarehouse warehouse(context, lake);
  commit_hooks(context, lake, context.project.front_end->before_run(warehouse), "Hooks at the start of a run");
}

void run_closing_hooks(Context& context, lake::Lake& lake, const RunReport& report) {
  if (!context.project.front_end) return;
  StoredWarehouse warehouse(context, lake);
  commit_hooks(context, lake, context.project.front_end->after_run(warehouse, outcomes_of(report)),
               "Hooks at the end of a run");
}

}  // namespace hw::run
