#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/csv/load.hpp"
#include "connect/files/cache.hpp"
#include "connect/files/json_text.hpp"
#include "connect/files/reader.hpp"
#include "duck/convert.hpp"
#include "duck/nested.hpp"
#include "types/common_type.hpp"

namespace hw::connect::files {
namespace {

using duck::Identifier;
using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kJson{"HW0519", "a JSON file is not a table",
                 "A JSON source is an array of objects, or one object after another as in JSON Lines. Each object is "
                 "a row, and each key a column. Names ignore case, so two keys may not differ only in that."};

constexpr int kFirstRows = 1000;
constexpr int kDeepest = 1000;
constexpr std::size_t kMostKeys = 10'000;

struct Inferred {
  Columns columns;                                         ///< a part that never has a value is of the type NULL
  std::vector<std::vector<std::string>> keys;              ///< of each file
  std::vector<std::pair<std::string, csv::Sample>> words;  ///< for each part that is text among other values

  template <class Archive>
  void serialize(Archive& archive) {
    archive(columns, keys, words);
  }
};

/// A part of a column for which DuckDB found no type.
struct Untyped {
  Type* type;
  std::string name;
  Sql values;
};

void find_untyped(Type& type, const std::string& name, const Sql& values, std::vector<Untyped>& found) {
  if (type.id == TypeId::Json) found.push_back({&type, name, values});
  for (std::size_t i = 0; i < type.fields.size(); ++i) {
    Field& field = type.fields[i];
    find_untyped(field.type, name + (type.id == TypeId::Struct ? "." + field.name : "[]"),
                 duck::inner_values(values, type, i), found);
  }
}

template <class Test>
bool holds(const Type& type, Test test) {
  return test(type) || std::ranges::any_of(type.fields, [&](const Field& field) { return holds(field.type, test); });
}

/// DuckDB guesses at the order of day and month, and drops offsets, so its dates are not taken on trust.
Type without_guesses(Type type) {
  if (type.id == TypeId::Date || type.id == TypeId::Time || type.id == TypeId::Uuid || is_timestamp(type.id)) {
    return {TypeId::Varchar};
  }
  for (auto& field : type.fields) field.type = without_guesses(field.type);
  return type;
}

Sql column_types(const Columns& columns) {
  return sql(
      "hive_partitioning = false, compression = 'uncompressed', records = true, format = 'auto', columns = { {} }",
      duck::join_each(columns, [](const Column& column) {
        return sql("{}: {}", Literal{column.name}, Literal{to_string(column.type)});
      }));
}

/// What DuckDB casts to a type without changing it. Empty for a type that has no such short rule.
std::string plain_pattern(const Type& type) {
  const std::string day = R"(\d{4}-\d\d-\d\d)";
  const std::string time = R"([T ]\d\d:\d\d:\d\d(\.\d{1,6}0*)?)";
  if (type.id == TypeId::Date) return R"(\d{4}-\d\d-\d\d)";
  if (type.id == TypeId::Timestamp) return day + "(" + time + ")?";
  if (type.id == TypeId::TimestampTz) return day + time + R"((Z|[+-]\d\d(:?\d\d)?))";
  if (type.id == TypeId::Double) return R"(-?\d{1,15}(\.\d+)?)";
  if (type.id == TypeId::Decimal) return fmt::format(R"(-?\d+(\.\d{{0,{}}})?)", type.scale);
  return is_integer(type.id) ? R"(-?\d+)" : "";
}

/// The types that a column is given if its every value is a plain one, in order of preference.
std::vector<Type> refinements(TypeId id) {
  if (id == TypeId::Varchar) return {{TypeId::Date}, {TypeId::Timestamp}, {TypeId::TimestampTz}};
  return id == TypeId::Double ? std::vector<Type>{{TypeId::Double}} : std::vector<Type>();
}

class JsonReader {
 public:
  explicit JsonReader(Input& input)
      : input_(input),
        declared_(input.request.declared),
        settings_(csv::read_settings(input.request.options)),
        paths_(input.files.size()) {}

  Contents read(Need need) {
    Contents contents;
    try {
      if (declared_.empty()) {
        auto inferred = CacheSlot(input_, "json", input_.files).get<Inferred>([&] { return infer(); });
        for (const auto& [name, word] : inferred.words) {
          notes_.push_back(csv::kept_as_text(name, word, "is text among values of another type"));
        }
        contents = {prefer_stored(std::move(inferred.columns)), std::move(inferred.keys)};
      } else {
        for (std::size_t i = 0; i < paths_.size(); ++i) contents.names.push_back(declared_keys(i));
        contents.columns = contents.present(declared_);
        for (auto& column : contents.columns) column.nullable = true;
      }
      for (std::size_t i = 0; i < paths_.size(); ++i) {
        // `check` too refuses what cannot be read exactly.
        if (need == Need::Rows || declares_json()) keep_digits(i);
        if (need == Need::Rows && !contents.names[i].empty()) add_part(i, contents);
      }
    } catch (const duck::QueryFailure& failure) {
      if (failure.error.type == "io" || failure.error.type == "http") throw;
      explain(failure);
    }
    input_.report(notes_);
    return contents;
  }

 private:
  [[nodiscard]] bool declares(bool (*test)(const Type&)) const {
    return std::ranges::any_of(declared_, [&](const Column& column) { return holds(column.type, test); });
  }

  [[nodiscard]] bool declares_json() const {
    return declares([](const Type& type) { return type.id == TypeId::Json; });
  }

  /// A plain UTF-8 file on this machine.
  const std::string& path(std::size_t index) {
    if (!paths_[index].empty()) return paths_[index];
    csv::Scratch& scratch = *input_.scratch;
    const auto text =
        csv::as_utf8(csv::unpacked(input_.local(input_.files[index]), scratch), settings_.encoding, false, scratch);
    paths_[index] = text.path;  // for `explain`
    return paths_[index] = with_nulls(input_, text, settings_.null_values).path;
  }

  csv::TextFile text_file(std::size_t index) { return {input_.name_of(input_.files[index]), path(index)}; }

  /// Makes `path` a copy with its long numbers in quotes, where a declared DECIMAL could hold them.
  void keep_digits(std::size_t index) {
    if (!declares([](const Type& t) { return t.id == TypeId::Decimal && t.width > kDigitsOfDouble; })) return;
    const auto file = with_all_digits(input_, text_file(index));
    if (file.path != path(index) && declares_json()) {
      throw Failure(
          kJson,
          fmt::format("{} has numbers of over 15 digits, which cannot be read exactly beside a JSON column", file.name),
          {}, "declare the DECIMAL columns with at most 15 digits, or the JSON columns as STRUCTs");
    }
    paths_[index] = file.path;
  }

  [[noreturn]] void explain(const duck::QueryFailure& failure) const {
    std::string message = failure.error.message.substr(0, failure.error.message.find('\n'));
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      if (!paths_[i].empty()) message = replace_all(message, quote(paths_[i], '"'), input_.name_of(input_.files[i]));
    }
    if (const auto file = message.find("while reading file "); message.starts_with("\"maximum_object_size\"")) {
      message = "an object is larger than 16 MB, " + message.substr(std::min(file, message.size()));
      message.resize(std::min(message.size(), message.rfind(" (>")));
    }
    for (const std::string_view unit : {" in line ", " in record/value "}) {
      const std::size_t at = message.starts_with("Malformed JSON") ? message.rfind(unit) : std::string::npos;
      if (at == std::string::npos) continue;
      // DuckDB counts one too many.
      const std::size_t digits = message.find(':', at) - at - unit.size();
      if (const auto number = parse_integer(message.substr(at + unit.size(), digits)); number > 1)
        message.replace(at + unit.size(), digits, std::to_string(*number - 1));
    }
    message = replace_all(message, "input length is 0", "a comma has no value after it");
    throw Failure(kJson, message, {}, "a file must be an array of objects, or have one object on each line");
  }

  /// The keys of the first `limit` objects, or of all.
  std::vector<std::string> keys_of(std::size_t index, std::optional<int> limit) {
    const Sql query =
        sql("SELECT DISTINCT unnest(CASE WHEN starts_with(json, '{') THEN json_keys(json) ELSE [NULL] END) FROM (FROM "
            "{} LIMIT {}) "
            "ORDER BY 1",
            objects_of(text_file(index)), limit);
    const std::string name = input_.name_of(input_.files[index]);
    std::vector<std::string> keys;
    const auto found = input_.duck.query(query).rows;
    if (found.size() > kMostKeys) {
      throw Failure(kJson, name + " has more than 10,000 different keys", csv::Place{name}.span(),
                    "each object is a row and each key a column, so an id belongs in a value");
    }
    for (const auto& row : found) {
      if (row.is_null(0)) {
        throw Failure(kJson, name + " has a row that is not an object", csv::Place{name}.span(),
                      "a file must be an array of objects, or have one object on each line");
      }
      const bool wanted = declared_.empty() || find_column(declared_, row.text(0)) != nullptr;
      if (wanted && (row.text(0).empty() || contains_name(keys, row.text(0)))) {
        throw Failure(kJson,
                      row.text(0).empty() ? name + " has a key with no name"
                                          : fmt::format("{} spells the key `{}` in two ways", name, row.text(0)),
                      csv::Place{name}.span(), "correct the file, or declare only the other columns");
      }
      keys.push_back(row.text(0));
    }
    return keys;
  }

  /// Looks beyond the first rows only for a key that they lack.
  std::vector<std::string> declared_keys(std::size_t index) {
    auto keys = keys_of(index, kFirstRows);
    const auto is_known = [&](const Column& column) { return contains_name(keys, column.name); };
    return std::ranges::all_of(declared_, is_known) ? keys : keys_of(index, std::nullopt);
  }

  /// DuckDB's inference recurses to the bottom, whatever `maximum_depth` is, and would overflow the stack.
  void refuse_deep_nesting(std::size_t index) {
    const std::string name = input_.name_of(input_.files[index]);
    if (!is_deeper_than(input_, text_file(index), kDeepest)) return;
    throw Failure(kJson, name + " nests more than 1,000 deep", csv::Place{name}.span(),
                  "declare the columns, and the deep one as JSON");
  }

  Inferred infer() {
    Inferred inferred;
    std::vector<std::string> with_rows;
    std::vector<std::string> all_keys;
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      refuse_deep_nesting(i);
      const auto& keys = inferred.keys.emplace_back(keys_of(i, std::nullopt));
      if (!keys.empty()) with_rows.push_back(path(i));
      for (const auto& key : keys) {
        if (std::ranges::count(all_keys, key) > 0) continue;
        if (contains_name(all_keys, key)) {
          throw Failure(kJson, fmt::format("the files spell the key `{}` in two ways", key), {}, "declare the columns");
        }
        all_keys.push_back(key);
      }
    }
    if (with_rows.empty()) return inferred;
    inferred.columns = input_.duck.describe(
        sql("FROM read_json({}, hive_partitioning = false, compression = 'uncompressed', records = true, "
            "sample_size = -1, maximum_sample_files = -1, field_appearance_threshold = 0, maximum_depth = 32, "
            "map_inference_threshold = -1)",
            path_list(with_rows)));
    for (auto& column : inferred.columns) column.type = without_guesses(column.type);
    refine(inferred.columns, with_rows);
    settle_untyped(inferred, with_rows);
    return inferred;
  }

  /// Text that is all ISO 8601 becomes dates, and a DOUBLE with whole numbers that are too long for it becomes text.
  void refine(Columns& columns, const std::vector<std::string>& paths) {
    Columns texts;
    std::vector<Sql> choices;
    for (const auto& column : columns) {
      const auto choice = [&](const Type& type) {
        const auto pattern = type.id == TypeId::Double ? R"(-?\d{1,15}|.*\D.*\d|-?\D+)" : plain_pattern(type);
        return sql(
            "WHEN bool_and(CASE WHEN regexp_full_match({0}, {1}) THEN TRY_CAST({0} AS {2}) IS NOT NULL "
            "WHEN {0} IS NOT NULL THEN false END) THEN {3}",
            Identifier{column.name}, Literal{pattern}, type, Literal{to_string(type)});
      };
      const Sql branches = duck::join_each(refinements(column.type.id), choice, " ");
      if (branches.empty()) continue;
      texts.push_back({column.name, {TypeId::Varchar}});
      choices.push_back(sql("CASE {} ELSE 'VARCHAR' END", branches));
    }
    if (texts.empty()) return;
    const auto chosen = input_.duck.query(
        sql("SELECT {} FROM read_json({}, {})", duck::join(choices), path_list(paths), column_types(texts)));
    for (std::size_t next = 0; auto& column : columns) {
      if (find_column(texts, column.name) != nullptr) column.type = parse_type(chosen.rows.at(0).text(next++));
    }
  }

  /// DuckDB says JSON where it met no value, and also where it met `n/a` among numbers, which it would keep in quotes.
  /// Only what mixes lists or objects with other values stays so.
  void settle_untyped(Inferred& inferred, const std::vector<std::string>& paths) {
    Columns read = inferred.columns;
    std::erase_if(read,
                  [](const Column& c) { return !holds(c.type, [](const Type& t) { return t.id == TypeId::Json; }); });
    if (read.empty()) return;
    std::vector<Untyped> parts;
    for (auto& column : inferred.columns) find_untyped(column.type, column.name, duck::values_of(column.name), parts);
    std::vector<Sql> lists;
    for (const auto& part : parts) {
      lists.push_back(sql("list_transform({}, lambda value: {part: {}, value: value})", part.values, lists.size()));
      *part.type = {TypeId::Null};
    }
    const auto found =
        input_.duck.query(sql("SELECT part, bool_or(json_type(value) IN ('OBJECT', 'ARRAY')), arg_min(value ->> '$', "
                              "rank), arg_min(file, rank) "
                              "FROM (SELECT *, (json_type(value) <> 'VARCHAR', TRY_CAST(value ->> '$' AS DOUBLE) IS "
                              "NOT NULL, file, value) AS rank "
                              "FROM (SELECT unnest(flatten([{}]), max_depth := 2), _headwater_path AS file "
                              "FROM read_json({}, {}, filename = '_headwater_path')) WHERE json_type(value) <> 'NULL') "
                              "GROUP BY part HAVING bool_or(CAST(value AS VARCHAR) <> {}) ORDER BY part",
                              duck::join(lists), path_list(paths), column_types(read), Literal{"{}"}));
    for (const auto& row : found.rows) {
      const Untyped& part = parts.at(row.integer(0));
      *part.type = {row.boolean(1) ? TypeId::Json : TypeId::Varchar};
      const Entry& file = input_.files.at(std::ranges::find(paths_, row.text(3)) - paths_.begin());
      if (!row.boolean(1)) inferred.words.push_back({part.name, {csv::excerpt(row.text(2)), {input_.name_of(file)}}});
    }
  }

  /// The type to read a part as. A batch in which it is always null, always whole or never text should not change the
  /// table. `values` are those of the `known` part in the table.
  [[nodiscard]] Type prefer(Type type, const Type* known, const Sql& values, bool is_kept) const {
    const ReadRequest& request = input_.request;
    if (type.id == TypeId::Null) return known != nullptr ? *known : Type{TypeId::Json};
    if (known != nullptr && is_kept && known->id != type.id) {
      const bool holds_it = known->id == TypeId::Json || (known->id == TypeId::Varchar && !is_nested(type.id)) ||
                            (is_integer(type.id) && known->id == TypeId::Double);
      if (holds_it && (!request.types_follow || request.may_have_row(duck::has_value(values)))) return *known;
    }
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      Type& inner = type.fields[i].type;
      const auto own = known != nullptr && known->id == type.id ? matching_field(*known, type, i) : std::nullopt;
      inner = own ? prefer(inner, &known->fields[*own].type, duck::inner_values(values, *known, *own), is_kept)
                  : prefer(inner, nullptr, {}, false);
    }
    return type;
  }

  [[nodiscard]] Columns prefer_stored(Columns columns) const {
    const bool is_kept = !input_.request.stored.empty();
    const Columns& known = is_kept ? input_.request.stored : input_.request.earlier;
    if (columns.empty() && known.empty()) {
      throw Failure(kJson, input_.name_of(input_.files.front()) + " has no rows, so its columns are unknown", {},
                    "declare them under `columns:`");
    }
    for (auto& [name, type, nullable] : columns) {
      const Column* column = find_column(known, name);
      type = prefer(type, column != nullptr ? &column->type : nullptr, duck::values_of(name), is_kept);
    }
    return columns.empty() ? known : columns;
  }

  /// DuckDB's reader would round 1.5 to a BIGINT, so each column is read as text and converted exactly.
  void add_part(std::size_t index, Contents& contents) {
    const auto& keys = contents.names[index];
    Columns read;
    const Sql values = duck::join_each(contents.columns, [&](const Column& column) {
      const Identifier name{column.name};
      const auto key = std::ranges::find_if(keys, [&](const std::string& k) { return iequals(k, column.name); });
      if (key == keys.end()) return sql("CAST(NULL AS {}) AS {}", column.type, name);
      const Column& given = read.emplace_back(Column{*key, csv::with_text_leaves(column.type)});
      const Sql exact = duck::convert({given, column, CastMode::Assign, false, false});
      const std::string plain = plain_pattern(column.type);
      if (plain.empty()) return sql("{} AS {}", exact, name);
      // Only a shortcut: the whole rule takes several times as long.
      return sql("coalesce(CASE WHEN regexp_full_match({0}, {1}) THEN TRY_CAST({0} AS {2}) END, {3}) AS {4}",
                 Identifier{*key}, Literal{plain}, column.type, exact, name);
    });
    if (read.empty()) read.push_back({keys.front(), {TypeId::Varchar}});
    contents.add({sql("read_json"), column_types(read), values}, index, path(index));
  }

  Input& input_;
  const Columns& declared_;
  csv::Settings settings_;
  std::vector<std::string> paths_;
  Diagnostics notes_;
};

}  // namespace

Contents read_json(Input& input, Need need) { return JsonReader(input).read(need); }

}  // namespace hw::connect::files
