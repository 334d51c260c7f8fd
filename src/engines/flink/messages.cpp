// Messages are read and written as bytes, and taken apart in SQL. Flink's JSON format would round or cut a number that
// its column does not hold, and skip tombstones. What is here must agree with connectors/kafka, or else fail.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engines/flink/steps.hpp"

namespace hw::engines::flink {
namespace {

const Type kText{TypeId::Varchar};

class MessageReader {
 public:
  MessageReader(Steps& steps, const std::string& table, const Topic& topic) : steps_(steps), topic_(topic) {
    stream_.name = steps.add(
        fmt::format("SELECT DECODE(message_key, 'ISO-8859-1') AS {}, DECODE(message_value, 'ISO-8859-1') AS {},\n  "
                    "CAST(message_partition AS BIGINT) AS {}, message_offset AS {}, message_time AS {} FROM {}",
                    key_, value_, partition_, offset_, time_, table));
    where_ = fmt::format("', at offset ' || CAST({} AS STRING) || ' of partition ' || CAST({} AS STRING)", offset_,
                         partition_);
    stream_.unique.push_back({partition_, offset_});
    if (topic.is_latest) keep_latest();
  }

  Stream read(const Columns& columns) {
    if (std::ranges::any_of(columns, is_field)) document_ = steps_.compute_one(stream_, checked_document());
    std::vector<std::string> values;
    for (const auto& column : columns) values.push_back(column.name.empty() ? offset_ : raw(column));
    const Row texts = steps_.compute(stream_, values);
    for (std::size_t i = 0; i < columns.size(); ++i)
      values[i] = columns[i].name.empty() ? offset_ : typed(texts[i], columns[i]);
    stream_.columns = steps_.compute(stream_, values);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].name.empty()) stream_.columns[i].clear();
      if (is_identity(columns[i])) stream_.unique.push_back({stream_.columns[i]});
    }
    return stream_;
  }

 private:
  static bool is_field(const Column& column) { return !column.name.empty() && !own_type(column.name); }

  [[nodiscard]] bool is_identity(const Column& column) const {
    return topic_.is_latest && iequals(column.name, "key") &&
           (kind_of(column.type) == 's' || kind_of(column.type) == 'i');
  }

  [[nodiscard]] std::string refusal(std::string_view problem) const {
    return failure(kText, fmt::format("a message of {} {}", topic_.name, problem), where_);
  }

  void keep_first(const std::string& group, const std::string& order) {
    const std::string rank = steps_.new_column();
    stream_.name = steps_.add(fmt::format("SELECT *, ROW_NUMBER() OVER (PARTITION BY {} ORDER BY {}) AS {} FROM {}",
                                          group, order, rank, stream_.name));
    steps_.filter(stream_, rank + " = 1");
  }

  /// Offsets order the messages of one partition, and timestamps those of several.
  void keep_latest() {
    const Row added = steps_.compute(
        stream_,
        {fill("CASE WHEN $0 IS NULL THEN $1 ELSE $0 END", {key_, refusal("has no key")}), epoch_microseconds()});
    key_ = added[0];
    keep_first(key_ + ", " + partition_, offset_ + " DESC");
    keep_first(key_, fmt::format("{} DESC, {} DESC", added[1], partition_));
    steps_.filter(stream_, value_ + " IS NOT NULL");
    stream_.updates = true;
  }

  [[nodiscard]] std::string epoch_microseconds() const {
    return fill(
        "(CAST(TIMESTAMPDIFF(DAY, DATE '1970-01-01', CAST($0 AS DATE)) AS BIGINT) * 86400000 + "
        "EXTRACT(HOUR FROM $0) * 3600000 + EXTRACT(MINUTE FROM $0) * 60000 + EXTRACT(SECOND FROM $0) * 1000 + "
        "CAST(RIGHT(CAST($0 AS STRING), 3) AS BIGINT)) * 1000",
        {"CAST(" + time_ + " AS TIMESTAMP(3))"});
  }

  /// `binary` matches the bytes that are UTF-8 only by chance.
  [[nodiscard]] std::string text(const std::string& bytes, std::string_view part, const std::string& binary) const {
    return fill("CASE WHEN REGEXP($0, '$1') OR $2 <> $0 THEN $3 ELSE $4 END",
                {bytes, binary, as_bytes(from_bytes(bytes)), refusal(fmt::format("has a {} that is not text", part)),
                 from_bytes(bytes)});
  }

  std::string checked_document() {
    // Schema Registry's frame, and a byte order mark.
    const std::string bare =
        fill(R"(REGEXP_REPLACE($0, '(?s)^(\x00(?!\x00{4}).{4}(?=\{)|\xEF\xBB\xBF)', ''))", {value_});
    const std::string document = steps_.compute_one(stream_, text(bare, "value", R"(^\x00)"));
    // Inside brackets, whatever follows the object is an error. Half of a surrogate pair would become a question mark.
    return fill(R"(CASE WHEN $0 IS NULL THEN '{}' WHEN REGEXP($0, '(?s)^\s*\{.*\}\s*\z') AND )"
                R"((('[' || $0 || ']') IS JSON ARRAY) AND NOT REGEXP($0, '$1') THEN $0 ELSE $2 END)",
                {document, R"((?i)(?<!\\)\\u(d[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\u)d[c-f]))",
                 refusal("is not a JSON object")});
  }

  [[nodiscard]] std::string field(const std::string& name) const {
    if (!std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; }) ||
        name.find_first_of("'\"\\[],*?()") != std::string::npos) {
      Unsupported problem(fmt::format("the field `{}` of {}", name, topic_.source.str()),
                          "a field's name must be ASCII, without quotes, brackets, commas or any of \\ * ?");
      problem.word = name;
      throw problem;
    }
    const auto path = [](const std::string& member) { return quote("lax $['" + member + "']", '\''); };
    return fill("CASE WHEN $0 IS NOT NULL THEN $0 WHEN JSON_EXISTS(LOWER($1), $2) THEN $3 END",
                {fmt::format("JSON_VALUE({}, {})", document_, path(name)), document_, path(lower(name)),
                 refusal(fmt::format("has an object or array in `{}`, or spells that name in another case", name))});
  }

  /// Text, unless it is a number of the message's own.
  [[nodiscard]] std::string raw(const Column& column) const {
    const std::string name = lower(column.name);
    if (name == "key") return text(key_, "key", R"((?s)^\x00|^(?=.*[\x00-\x08])(.{4}|.{8})\z)");
    if (name == "value") return text(value_, "value", R"(^\x00)");
    if (name == "_partition") return partition_;
    if (name == "_offset") return offset_;
    if (name == "_timestamp") return fill("CASE WHEN $0 >= 0 THEN $0 END", {epoch_microseconds()});
    if (name != "_deleted") return field(column.name);
    // A message's own `_deleted` counts even where it is null, which Flink's paths take for absent.
    return fill(R"(CASE WHEN JSON_QUERY($0, 'strict $1' WITH ARRAY WRAPPER) IS NULL THEN $2 ELSE $3 END)",
                {fill(R"(REGEXP_REPLACE($0, '(?<!\\)null', '0'))", {document_}), "$." + column.name,
                 printed("(" + value_ + " IS NULL)", {TypeId::Boolean}), field(column.name)});
  }

  [[nodiscard]] std::string typed(const std::string& given, const Column& column) const {
    const Type from = own_type(column.name).value_or(kText);
    std::string value = from == kText
                            ? parsed(given, column.type, fmt::format("`{}` in {}", column.name, topic_.name), where_)
                            : converted(given, from, column.type);
    if (is_identity(column) && column.type.id != TypeId::Varchar) {
      value = fill(
          R"(CASE WHEN REGEXP($0, '^(0|-?[1-9]\d*)\z') THEN $1 ELSE $2 END)",
          {given, value, failure(column.type, fmt::format("a key of {} is not a plain integer", topic_.name), where_)});
    }
    const Column* declared = find_column(topic_.columns, column.name);
    return declared == nullptr || given == offset_ || given == partition_
               ? value
               : within_declaration(value, *declared, where_);
  }

  Steps& steps_;
  const Topic& topic_;
  Stream stream_;
  /// These two have a character for each byte.
  std::string key_ = steps_.new_column();
  std::string value_ = steps_.new_column();
  std::string partition_ = steps_.new_column();
  std::string offset_ = steps_.new_column();
  std::string time_ = steps_.new_column();
  std::string document_;
  std::string where_;
};

std::string as_json(const std::string& value, const Type& type) {
  const char kind = kind_of(type);
  std::string json = printed(value, type);
  if (kind == 's') json = fill("JSON_STRING($0)", {value});
  if (kind == 'd' || kind == 't' || kind == 'z') json = fill(R"('"' || $0 || '"')", {json});
  if (kind == 'f') json = fill(R"(CASE WHEN REGEXP($0, 'N|Inf') THEN '"' || $0 || '"' ELSE $0 END)", {json});
  return fill("CASE WHEN $0 IS NULL THEN 'null' ELSE $1 END", {value, json});
}

std::string json_name(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    text += byte < ' ' ? fmt::format("\\u{:04x}", byte) : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return text + "\"";
}

std::string message_key(const Row& row, const Columns& columns, const project::SinkSpec& sink) {
  std::vector<std::string> parts;
  for (const auto& name : sink.key) {
    const Column& column = *find_column(columns, name);
    const std::string& value = row.at(&column - columns.data());
    if (column.type.id == TypeId::Double) throw Unsupported("a DOUBLE in the sink's key", "use a DECIMAL");
    if (sink.key.size() > 1) {
      parts.push_back(as_json(value, column.type));
      continue;
    }
    if (sink.mode != project::SinkMode::Merge) return printed(value, column.type);
    const auto problem = fmt::format("the key `{}` is NULL, and a message without a key replaces no other", name);
    return fill("CASE WHEN $0 IS NULL THEN $1 ELSE $2 END",
                {value, failure(kText, problem), printed(value, column.type)});
  }
  return parts.empty() ? null_of(kText) : fmt::format("CONCAT('[', {}, ']')", join(parts, ", ',', "));
}

}  // namespace

std::optional<Type> own_type(std::string_view column) {
  if (iequals(column, "key") || iequals(column, "value")) return kText;
  if (iequals(column, "_partition")) return Type{TypeId::Integer};
  if (iequals(column, "_offset")) return Type{TypeId::BigInt};
  if (iequals(column, "_timestamp")) return Type{TypeId::TimestampTz};
  return std::nullopt;
}

std::string within_declaration(const std::string& value, const Column& declared, const std::string& where) {
  std::string checks;
  if (!declared.nullable) {
    checks +=
        fill(" WHEN $0 IS NULL THEN $1",
             {value, failure(declared.type, fmt::format("`{}` is NULL, but declared NOT NULL", declared.name), where)});
  }
  if (declared.type.id == TypeId::Varchar && declared.type.width > 0) {
    const auto problem = fmt::format("`{}` is too long for {}", declared.name, to_string(declared.type));
    checks += fill(" WHEN CHAR_LENGTH($0) > $1 THEN $2",
                   {value, std::to_string(declared.type.width), failure(kText, problem, where)});
  }
  return checks.empty() ? value : fill("CASE$0 ELSE $1 END", {checks, value});
}

Stream read_messages(Steps& steps, const std::string& table, const Topic& topic, const Columns& columns) {
  return MessageReader(steps, table, topic).read(columns);
}

std::string write_messages(Steps& steps, Stream stream, const Columns& columns, const project::SinkSpec& sink) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    parts.push_back(text_literal((i == 0 ? "{" : ",") + json_name(columns[i].name) + ":") + ", " +
                    as_json(stream.columns.at(i), columns[i].type));
  }
  const Row message = steps.compute(
      stream, {message_key(stream.columns, columns, sink), fmt::format("CONCAT({}, '}}')", join(parts, ",\n    "))});
  return fmt::format("SELECT {}, {} FROM {}", message[0], message[1], stream.name);
}

}  // namespace hw::engines::flink
