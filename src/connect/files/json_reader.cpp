#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/csv/load.hpp"
#include "connect/files/cache.hpp"
#include "connect/files/json_lines.hpp"
#include "connect/files/json_text.hpp"
#include "connect/files/reader.hpp"
#include "duck/convert.hpp"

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
  Columns columns;
  std::vector<std::vector<std::string>> keys;  ///< of each file

  template <class Archive>
  void serialize(Archive& archive) {
    archive(columns, keys);
  }
};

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

/// A type, and the pattern that every value of a column must match to be given it.
struct Refinement {
  TypeId from;
  TypeId to;
  std::string pattern;
};

const std::vector<Refinement>& refinements() {
  const std::string day = R"(\d{4}-\d\d-\d\d)";
  const std::string time = R"([T ]\d\d:\d\d:\d\d(\.\d{1,6}0*)?)";
  static const std::vector<Refinement> kRefinements = {
      {TypeId::Varchar, TypeId::Date, day},
      {TypeId::Varchar, TypeId::Timestamp, day + "(" + time + ")?"},
      {TypeId::Varchar, TypeId::TimestampTz, day + time + R"((Z|[+-]\d\d(:?\d\d)?))"},
      {TypeId::Double, TypeId::Double, R"(-?\d{1,15}|.*\D.*\d|-?\D+)"},
  };
  return kRefinements;
}

class JsonReader {
 public:
  explicit JsonReader(Input& input) : input_(input), declared_(input.request.declared), paths_(input.files.size()) {}

  Contents read(Need need) {
    Contents contents;
    try {
      if (declared_.empty()) {
        auto inferred = CacheSlot(input_, "json", input_.files).get<Inferred>([&] { return infer(); });
        contents = {prefer_stored(std::move(inferred.columns)), std::move(inferred.keys)};
      } else {
        for (std::size_t i = 0; i < paths_.size(); ++i) contents.names.push_back(declared_keys(i));
        contents.columns = contents.present(declared_);
        for (auto& column : contents.columns) column.nullable = true;
      }
    } catch (const duck::QueryFailure& failure) {
      if (failure.error.type == "io" || failure.error.type == "http") throw;
      explain(failure);
    }
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      if (need == Need::Rows && !contents.names[i].empty()) add_part(i, contents);
      // So that `check` refuses what cannot be read exactly.
      if (need == Need::Columns && declares_json()) keep_digits(i);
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
    const auto text = csv::as_utf8(csv::unpacked(input_.local(input_.files[index]), scratch),
                                   csv::read_settings(input_.request.options).encoding, false, scratch);
    return paths_[index] = readable_json(text, false, scratch).path;
  }

  csv::TextFile text_file(std::size_t index) { return {input_.name_of(input_.files[index]), path(index)}; }

  /// Makes `path` a copy with its long numbers in quotes, where a declared DECIMAL could hold them.
  void keep_digits(std::size_t index) {
    if (!declares([](const Type& t) { return t.id == TypeId::Decimal && t.width > kDigitsOfDouble; })) return;
    const auto file = readable_json(text_file(index), true, *input_.scratch);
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
    throw Failure(kJson, message, {}, "a file must be an array of objects, or have one object on each line");
  }

  /// The keys of the first `limit` objects, or of all.
  std::vector<std::string> keys_of(std::size_t index, std::optional<int> limit) {
    const Sql query =
        sql("SELECT DISTINCT unnest(CASE WHEN starts_with(json, '{') THEN json_keys(json) ELSE [NULL] END) FROM (FROM "
            "read_json_objects({}, hive_partitioning = false, compression = 'uncompressed', format = 'auto') LIMIT {}) "
            "ORDER BY 1",
            path_list({path(index)}), limit);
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
    const auto line = line_deeper_than({name, path(index)}, kDeepest);
    if (!line) return;
    throw Failure(kJson, name + " nests more than 1,000 deep", csv::Place{name, *line}.span(),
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
    return inferred;
  }

  /// Text that is all ISO 8601 becomes dates, and a DOUBLE with whole numbers that are too long for it becomes text.
  void refine(Columns& columns, const std::vector<std::string>& paths) {
    Columns texts;
    std::vector<Sql> tests;
    for (const auto& column : columns) {
      for (const auto& [from, to, pattern] : refinements()) {
        if (column.type.id != from) continue;
        if (find_column(texts, column.name) == nullptr) texts.push_back({column.name, {TypeId::Varchar}});
        tests.push_back(
            sql("bool_and(CASE WHEN regexp_full_match({0}, {1}) THEN TRY_CAST({0} AS {2}) IS NOT NULL "
                "WHEN {0} IS NOT NULL THEN false END)",
                Identifier{column.name}, Literal{pattern}, Type{to}));
      }
    }
    if (tests.empty()) return;
    const auto passed = input_.duck.query(
        sql("SELECT {} FROM read_json({}, {})", duck::join(tests), path_list(paths), column_types(texts)));
    std::size_t test = 0;
    for (auto& column : columns) {
      const TypeId found = column.type.id;
      std::optional<TypeId> chosen;
      for (const auto& refinement : refinements()) {
        if (refinement.from == found && passed.rows.at(0).boolean(test++) && !chosen) chosen = refinement.to;
      }
      if (find_column(texts, column.name) != nullptr) column.type = {chosen.value_or(TypeId::Varchar)};
    }
  }

  /// A batch in which a column is always null, or always whole, should not change the table.
  [[nodiscard]] Columns prefer_stored(Columns columns) const {
    if (columns.empty() && input_.request.stored.empty()) {
      throw Failure(kJson, input_.name_of(input_.files.front()) + " has no rows, so its columns are unknown", {},
                    "declare them under `columns:`");
    }
    for (auto& column : columns) {
      const Column* stored = find_column(input_.request.stored, column.name);
      if (stored == nullptr) continue;
      const TypeId id = column.type.id;
      if (id == TypeId::Json || (is_integer(id) && stored->type.id == TypeId::Double) ||
          (!is_nested(id) && !is_numeric(id) && id != TypeId::Boolean && stored->type.id == TypeId::Varchar)) {
        column.type = stored->type;
      }
    }
    return columns.empty() ? input_.request.stored : columns;
  }

  /// DuckDB's reader would round 1.5 to a BIGINT. So a column is read as text and converted exactly, unless a quick
  /// pass over the file finds nothing in it to round.
  void add_part(std::size_t index, Contents& contents) {
    const auto& keys = contents.names[index];
    Columns read;
    for (const auto& column : contents.columns) {
      const auto key = std::ranges::find_if(keys, [&](const std::string& k) { return iequals(k, column.name); });
      if (key != keys.end()) read.push_back({*key, column.type});
    }
    const std::vector<bool> is_standard = standard_columns(text_file(index), read);
    if (std::ranges::count(is_standard, false) > 0) keep_digits(index);

    std::size_t next = 0;
    const Sql values = duck::join_each(contents.columns, [&](const Column& column) {
      const Identifier name{column.name};
      if (!contains_name(keys, column.name)) return sql("CAST(NULL AS {}) AS {}", column.type, name);
      Column& given = read[next];
      const bool needs_no_check = is_standard[next++] && column.type.id != TypeId::Varchar;
      if (!needs_no_check || !(is_numeric(column.type.id) || column.type.id == TypeId::Boolean))
        given.type = csv::with_text_leaves(column.type);
      if (needs_no_check) return sql("CAST({} AS {}) AS {}", Identifier{given.name}, column.type, name);
      return sql("{} AS {}", duck::convert({given, column, CastMode::Assign, false, false}), name);
    });
    if (read.empty()) read.push_back({keys.front(), {TypeId::Varchar}});
    contents.add({sql("read_json"), column_types(read), values}, index, path(index));
  }

  Input& input_;
  const Columns& declared_;
  std::vector<std::string> paths_;
  Diagnostics notes_;
};

}  // namespace

Contents read_json(Input& input, Need need) { return JsonReader(input).read(need); }

}  // namespace hw::connect::files
