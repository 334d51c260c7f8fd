#include "project/dbt/templates.hpp"

#include <algorithm>
#include <deque>

namespace hw::project::dbt {
namespace {

Json columns_json(const Columns& columns) {
  Json json = Json::array();
  for (const Column& column : columns) json.push_back(Json::array({column.name, to_string(column.type)}));
  return json;
}

Json rows_json(const Warehouse::Rows& found) {
  Json rows = Json::array();
  for (const duck::Row& row : found.rows) {
    Json& values = rows.emplace_back(Json::array());
    for (const auto& value : row.values) values.push_back(value ? Json(*value) : Json());
  }
  return {{"columns", columns_json(found.columns)}, {"rows", std::move(rows)}};
}

/// Renders again only where the warehouse now answers otherwise.
class LateTemplate : public Template {
 public:
  LateTemplate(std::shared_ptr<Session> session, std::string id, SourcePtr file, Hash logic)
      : session_(std::move(session)), id_(std::move(id)), file_(std::move(file)), logic_(logic) {}

  [[nodiscard]] Hash logic() const override { return logic_; }

  [[nodiscard]] Rendering render(Warehouse& warehouse) const override {
    const std::scoped_lock lock(mutex_);
    for (const Attempt& earlier : attempts_) {
      if (holds(earlier, warehouse)) return session_->rendering(earlier.result, file_);
    }
    if (attempts_.size() == kAttemptsKept) attempts_.pop_back();
    Attempt& attempt = attempts_.emplace_front();
    attempt.result = session_->helper.call({{"method", "render"}, {"id", id_}}, [&](const Json& question) {
      attempt.asked.emplace_back(question, Json());
      return attempt.asked.back().second = session_->answer(question, warehouse);
    });
    return session_->rendering(attempt.result, file_);
  }

 private:
  /// Without a lake, and with one.
  static constexpr std::size_t kAttemptsKept = 2;

  struct Attempt {
    std::vector<std::pair<Json, Json>> asked;
    Json result;  ///< null where it was cut short
  };

  /// An attempt that was cut short still serves: the warehouse throws again at the same question.
  bool holds(const Attempt& attempt, Warehouse& warehouse) const {
    try {
      const auto is_same = [&](const std::pair<Json, Json>& asked) {
        return session_->answer(asked.first, warehouse) == asked.second && asked.first.at("what") != "run";
      };
      return std::ranges::all_of(attempt.asked, is_same) && !attempt.result.is_null();
    } catch (const duck::QueryFailure&) {
      return false;
    }
  }

  std::shared_ptr<Session> session_;
  std::string id_;
  SourcePtr file_;
  Hash logic_;
  mutable std::mutex mutex_;
  mutable std::deque<Attempt> attempts_;
};

}  // namespace

Json Session::answer(const Json& question, Warehouse& warehouse) const {
  const std::string what = question.at("what");
  if (what == "continues") return warehouse.continues();
  if (what == "full_refresh") return warehouse.is_full_refresh();
  if (what == "describe") return columns_json(warehouse.describe(names.in_lake(question.at("sql"))));
  if (what == "query") return rows_json(warehouse.query(names.in_lake(question.at("sql"))));
  if (what == "relation") {
    const auto found = warehouse.find(names.find(question.at("name")));
    return found ? Json{{"columns", columns_json(found->columns)}, {"is_view", found->is_view}} : Json(false);
  }
  duck::Connection& connection = warehouse.running();
  if (what == "export") {
    connection.execute(duck::sql("COPY ({}) TO {} (FORMAT parquet)", names.in_lake(question.at("sql")),
                                 duck::Literal{question.at("path").get_ref<const std::string&>()}));
  }
  return true;
}

Json Session::call(const Json& request, Warehouse& warehouse) {
  return helper.call(request, [&](const Json& question) { return answer(question, warehouse); });
}

std::vector<duck::Sql> Session::statements(const Json& texts) const {
  std::vector<duck::Sql> all;
  for (const Json& text : texts) all.push_back(names.in_lake(text));
  return all;
}

Rendering Session::rendering(const Json& rendered, const SourcePtr& file) const {
  Edits parts;
  for (const Json& part : rendered.at("parts")) parts.push_back({part.at(0), part.at(1), part.at(2)});
  Rendering result{
      names.in_lake(MappedText(file, parts)),
      {statements(rendered.at("before")), statements(rendered.at("apply")), statements(rendered.at("after"))}};
  if (!rendered.at("opaque").is_null()) result.opaque = rendered["opaque"].get<std::string>();
  for (const Json& problem : rendered.at("warnings")) result.warnings.push_back(to_diagnostic(problem, helper.files()));
  return result;
}

std::shared_ptr<const Template> late_template(std::shared_ptr<Session> session, std::string id, SourcePtr file,
                                              std::string_view logic) {
  return std::make_shared<const LateTemplate>(std::move(session), std::move(id), std::move(file), hash_of(logic));
}

}  // namespace hw::project::dbt
