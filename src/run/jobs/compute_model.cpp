#include "run/jobs/compute_model.hpp"

#include "base/hash.hpp"

namespace hw::run {
namespace {

using duck::sql;

/// A table in a database that the writer's open transaction has already read would be hidden from it.
class OwnDatabase {
 public:
  explicit OwnDatabase(const duck::Database& instance) : connection_(instance) {
    connection_.execute(sql("ATTACH ':memory:' AS {}", duck::Identifier{name_}));
  }
  OwnDatabase(const OwnDatabase&) = delete;
  OwnDatabase& operator=(const OwnDatabase&) = delete;
  ~OwnDatabase() {
    try {
      connection_.execute(sql("DETACH {}", duck::Identifier{name_}));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it goes with the instance
    }
  }

  [[nodiscard]] duck::Sql table() const { return sql("{}.main.computed", duck::Identifier{name_}); }

 private:
  duck::Connection connection_;
  std::string name_ = "_computed_" + random_id();
};

}  // namespace

Extracted compute_model(const JobContext& context, const RunnableSql& script) {
  const auto database = std::make_shared<OwnDatabase>(context.duck.database());
  set_up(context.duck, script);
  context.duck.execute(sql("CREATE TABLE {} AS {}\n", database->table(), script.query));
  return {
      .rows = sql("FROM {}", database->table()), .keep_alive = database, .may_be_collated = script.mentions("collate")};
}

}  // namespace hw::run
