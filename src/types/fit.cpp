#include "types/fit.hpp"

#include "base/text.hpp"

namespace hw {
namespace {

std::optional<Misfit> misfit_of(const Column& from, const Column& to, CastMode mode, bool own_cast) {
  const auto weakest = weakest_mode(from.type, to.type);
  if (own_cast && weakest != CastMode::Strict) return misfit::OwnCast{from, to};
  if (!weakest || *weakest > mode) return misfit::Refused{from, to, weakest};
  if (from.nullable && !to.nullable && !types_match(from.type, to.type)) return misfit::Nullable{from, to};
  return std::nullopt;
}

}  // namespace

std::variant<Assignments, Misfits> fit_columns(const Columns& query, const Columns& destination, CastMode mode,
                                               const std::vector<std::string>& own_casts) {
  Assignments assignments;
  Misfits misfits;
  for (std::size_t i = 0; i < destination.size(); ++i) {
    const Column& to = destination[i];
    const bool in_place = query.size() == destination.size() && iequals(query[i].name, to.name);
    const Column* from = in_place ? &query[i] : find_column(query, to.name);
    if (from == nullptr) {
      misfits.emplace_back(misfit::Missing{to});
    } else if (auto misfit = misfit_of(*from, to, mode, contains_name(own_casts, from->name))) {
      misfits.push_back(std::move(*misfit));
    } else {
      assignments.push_back({*from, to, mode, in_place});
    }
  }
  for (const auto& from : query) {
    if (find_column(destination, from.name) == nullptr) misfits.emplace_back(misfit::Extra{from});
  }
  if (misfits.empty()) return assignments;
  return misfits;
}

}  // namespace hw
