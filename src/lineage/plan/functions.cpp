#include "lineage/plan/functions.hpp"

#include <algorithm>
#include <initializer_list>
#include <unordered_map>
#include <utility>

namespace hw::lineage::walk {
namespace {

using Table = std::unordered_map<std::string_view, FunctionTraits>;

/// Each entry names functions, with spaces between.
Table make_table(std::initializer_list<std::pair<std::string_view, FunctionTraits>> entries) {
  Table table;
  for (auto [names, traits] : entries) {
    while (!names.empty()) {
      const std::string_view name = names.substr(0, names.find(' '));
      table.emplace(name, traits);
      names.remove_prefix(std::min(names.size(), name.size() + 1));
    }
  }
  return table;
}

}  // namespace

FunctionTraits scalar_traits(std::string_view name) {
  // Division and the parts of a date are missing on purpose: `1 // 0` and `year('infinity')` are NULL.
  static const Table kTable = make_table({
      {"COMPARE_EQUAL COMPARE_NOTEQUAL COMPARE_LESSTHAN COMPARE_GREATERTHAN COMPARE_LESSTHANOREQUALTO "
       "COMPARE_GREATERTHANOREQUALTO COMPARE_BETWEEN COMPARE_IN COMPARE_NOT_IN CONJUNCTION_AND CONJUNCTION_OR "
       "OPERATOR_NOT + - * || abs ceil ceiling floor round sign lower upper lcase ucase trim ltrim rtrim length len "
       "strlen left right substring substr replace reverse md5 sha1 sha256 starts_with ends_with prefix suffix "
       "~~ !~~ ~~* !~~* concat_ws to_days to_hours to_minutes to_seconds to_weeks to_months to_years trunc",
       {NotNull::IfAllAre}},
      {"COMPARE_DISTINCT_FROM COMPARE_NOT_DISTINCT_FROM OPERATOR_IS_NULL OPERATOR_IS_NOT_NULL hash now today "
       "current_date get_current_timestamp transaction_timestamp random uuid uuidv4 uuidv7 gen_random_uuid pi",
       {NotNull::Always}},
      {"concat greatest least", {NotNull::IfAnyIs}},
      {"OPERATOR_COALESCE", {NotNull::IfAnyIs, Passes::All}},
      {"list_value list_pack unpivot_list", {NotNull::Always, Passes::All}},
      {"list_concat list_cat array_concat array_cat", {NotNull::Unknown, Passes::All}},
      {"array_extract list_extract list_element array_slice list_slice OPERATOR_TRY",
       {NotNull::Unknown, Passes::First}},
  });
  const auto found = kTable.find(name);
  return found == kTable.end() ? FunctionTraits{} : found->second;
}

FunctionTraits aggregate_traits(std::string_view name) {
  static const Table kTable = make_table({
      {"count count_star WINDOW_RANK WINDOW_RANK_DENSE WINDOW_PERCENT_RANK WINDOW_CUME_DIST", {NotNull::Always}},
      {"sum avg mean bool_and bool_or bit_and bit_or bit_xor count_if countif", {NotNull::IfAllAre}},
      {"approx_count_distinct bitstring_agg corr covar_pop covar_samp entropy favg fsum histogram histogram_exact "
       "kahan_sum kurtosis kurtosis_pop mad median product quantile quantile_cont quantile_disc regr_avgx regr_avgy "
       "regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy sem skewness stddev stddev_pop "
       "stddev_samp sumkahan var_pop var_samp variance",
       {}},
      {"min max", {NotNull::IfAllAre, Passes::First, Order::Ignored, true}},
      {"first last any_value arbitrary list array_agg", {NotNull::IfAllAre, Passes::First, Order::Matters}},
      {"string_agg group_concat listagg", {NotNull::Unknown, Passes::None, Order::Matters}},
      {"arg_min arg_max argmin argmax min_by max_by arg_min_null arg_max_null arg_min_nulls_last arg_max_nulls_last "
       "WINDOW_FIRST_VALUE WINDOW_LAST_VALUE WINDOW_NTH_VALUE",
       {NotNull::Unknown, Passes::First, Order::Ties}},
      {"WINDOW_LAG WINDOW_LEAD", {NotNull::Unknown, Passes::FirstAndThird, Order::Ties}},
      {"WINDOW_ROW_NUMBER", {NotNull::Always, Passes::None, Order::Ties}},
  });
  const auto found = kTable.find(name);
  return found == kTable.end() ? FunctionTraits{.order = Order::Ties} : found->second;
}

bool is_generator(std::string_view name) {
  static const Table kTable = make_table({{"range generate_series unnest repeat repeat_row json_each json_tree", {}}});
  return kTable.contains(name);
}

bool rejects_null(std::string_view name) {
  return name == "OPERATOR_IS_NOT_NULL" || name == "~~" || name == "~~*" ||
         (name.starts_with("COMPARE_") && !name.ends_with("DISTINCT_FROM"));
}

}  // namespace hw::lineage::walk
