#include "lineage/syntax/functions.hpp"

#include "base/text.hpp"
#include "lineage/syntax/resolver.hpp"

namespace hw::lineage::syntax {
namespace {

NameSet words(std::string_view text) {
  const auto parts = split(text, ' ');
  return {parts.begin(), parts.end()};
}

}  // namespace

bool picks_row(std::string_view name) {
  static const NameSet kNames = words(
      "any_value arbitrary arg_max arg_max_null arg_min arg_min_null argmax argmin first first_value lag last "
      "last_value lead max_by min_by nth_value");
  return kNames.contains(name);
}

bool is_aggregate(std::string_view name) {
  static const NameSet kNames = words(
      "any array_agg array_concat_agg array_union_agg array_unique_agg arrayagg avg bit_and bit_or bit_xor "
      "bitstring_agg bool_and bool_or booland_agg boolor_agg collect_list collect_set corr count count_if count_star "
      "countif covar_pop covar_samp entropy every favg fsum geomean geometric_mean group_concat hash_agg histogram "
      "histogram_exact hll json_agg json_group_array json_group_object json_object_agg jsonb_agg jsonb_object_agg "
      "kahan_sum kurtosis kurtosis_pop list listagg logical_and logical_or mad max mean median min mode object_agg "
      "percentile product quantile reservoir_quantile sem skew skewness some std stddev string_agg sum sumkahan "
      "try_avg try_sum variance wavg weighted_avg");
  for (const char* prefix : {"approx_", "percentile_", "quantile_", "regr_", "stddev_", "var_", "variance_"}) {
    if (name.starts_with(prefix)) return true;
  }
  return kNames.contains(name) || picks_row(name);
}

bool combines_rows(const duck::syntax::Expression& expression) {
  return any_part(expression, [](const duck::syntax::Expression& part) {
    const auto* call = std::get_if<duck::syntax::Call>(&part.node);
    return call != nullptr && (call->form == duck::syntax::Call::Form::Window ||
                               (call->form == duck::syntax::Call::Form::Function && is_aggregate(call->name)));
  });
}

bool takes_lambda(std::string_view name) {
  static const NameSet kNames = words(
      "aggregate apply array_apply array_filter array_reduce array_sort array_transform exists filter forall "
      "list_apply list_filter list_reduce list_transform map_filter map_zip_with reduce transform transform_keys "
      "transform_values zip_with");
  return kNames.contains(name);
}

bool returns_rows(std::string_view name) {
  static const NameSet kNames = words(
      "explode explode_outer flatten generate_series generate_subscripts generator inline json_array_elements "
      "json_array_elements_text json_each json_each_text json_object_keys json_tree jsonb_array_elements "
      "jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys posexplode posexplode_outer range "
      "regexp_split_to_table split_to_table string_to_table strtok_split_to_table unlist unnest");
  return kNames.contains(name);
}

bool is_function_column(std::string_view name) {
  static const NameSet kNames = words("col key pos value");
  return kNames.contains(name) || returns_rows(name);
}

bool is_bare_function(std::string_view name) {
  static const NameSet kNames =
      words("current_date current_time current_timestamp current_user localtime localtimestamp session_user");
  return kNames.contains(name);
}

}  // namespace hw::lineage::syntax
