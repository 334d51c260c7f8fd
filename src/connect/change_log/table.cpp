#include "connect/change_log/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/databases/reader.hpp"

namespace hw::connect::change_log {
namespace {

using duck::Literal;
using duck::Sql;
using duck::sql;

const Code kNotLogged{
    "HW2001", "PostgreSQL's log does not show a table's changes",
    "`load: changes` follows a table or a partitioned table that is logged, has no inheritance children, and is not "
    "filtered by row security for the connection's user. The log leaves out generated columns. Without `load`, the "
    "source is read whole, or from a cursor."};

const Code kNoIdentity{
    "HW2002", "a table's rows cannot be told apart in PostgreSQL's log",
    "The log names an updated or deleted row by the table's replica identity: by default its primary key, or with "
    "REPLICA IDENTITY FULL all of its values. Publishing a table that has none would make PostgreSQL refuse the "
    "application's updates and deletes, so Headwater leaves it alone. The identity must be among the loaded columns."};

/// One row of `pg_class`.
struct Member {
  std::string name;
  char kind = 'r';
  char identity = 'd';
  bool is_logged = true;
  bool has_children = false;
  bool is_filtered = false;
  std::string file;
  std::string attached;
  std::set<std::string> key;
  std::string key_index;
};

std::map<Oid, Member> read_members(databases::Session& session, const Sql& root) {
  const auto found = session.query(sql(R"(
    SELECT c.oid::int8 AS oid, format('%I.%I', n.nspname, c.relname) AS name, c.relkind::text AS kind,
      c.relreplident::text AS identity, c.relpersistence = 'p' AS is_logged,
      c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_children,
      row_security_active(c.oid) AS is_filtered, c.relfilenode::text AS file,
      (SELECT string_agg(xmin::text, ' ') FROM pg_inherits WHERE inhrelid = c.oid) AS attached,
      i.indexrelid::text AS key_index,
      (SELECT json_agg(attname)::text FROM pg_attribute
       WHERE attrelid = c.oid AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])) AS key
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
      AND CASE WHEN c.relreplident = 'i' THEN i.indisreplident ELSE i.indisprimary END
    WHERE c.oid = ANY (ARRAY(SELECT {0} UNION SELECT relid::oid FROM pg_partition_tree({0}))))",
                                       root));
  std::map<Oid, Member> members;
  for (const auto& row : found.rows) {
    Member& member = members[static_cast<Oid>(row.integer(0))] = {row.text(1),    row.text(2).at(0), row.text(3).at(0),
                                                                  row.boolean(4), row.boolean(5),    row.boolean(6),
                                                                  row.text(7),    row.text(8)};
    member.key_index = row.text(9);
    if (!row.is_null(10)) nlohmann::json::parse(row.text(10)).get_to(member.key);
  }
  return members;
}

void read_attributes(databases::Session& session, const Sql& root, LoggedTable& table) {
  const auto found = session.query(sql(R"(
    SELECT a.attname::text AS name, a.attnum::int AS number, a.atttypid::int8 AS type, a.atttypmod, a.xmin::text AS written,
      a.attisdropped, a.atthasmissing OR EXISTS (
        SELECT FROM pg_partition_tree({0}) p JOIN pg_attribute o ON o.attrelid = p.relid AND o.attname = a.attname
        WHERE o.atthasmissing) AS has_implied_value,
      (WITH RECURSIVE inside(oid) AS (
         SELECT a.atttypid UNION
         SELECT unnest(ARRAY[t.typelem, t.typbasetype] || ARRAY(SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
                       || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0))
         FROM inside JOIN pg_type t USING (oid))
       SELECT json_agg(label)::text FROM (
         SELECT e.oid || ' ' || e.enumlabel AS label FROM inside JOIN pg_enum e ON e.enumtypid = inside.oid UNION ALL
         SELECT t.oid || ' ' || array_agg(m.atttypid ORDER BY m.attnum)::text FROM inside JOIN pg_type t USING (oid)
         JOIN pg_attribute m ON m.attrelid = t.typrelid AND m.attnum > 0 GROUP BY t.oid) parts) AS labels
    FROM pg_attribute a WHERE a.attrelid = {0} AND a.attnum > 0
    ORDER BY a.attnum)",
                                       root));
  std::string definition;
  for (const auto& row : found.rows) {
    table.mark.last_attribute = row.integer(1);
    if (row.boolean(5)) continue;
    const std::string& name = row.text(0);
    const auto& attribute =
        table.attributes[name] = {row.integer(1), static_cast<Oid>(row.integer(2)), row.boolean(6),
                                  fact(fmt::format("column {} {} {} {}", row.text(1), row.text(2), row.text(3), name))};
    if (databases::find_column(table.selection.columns, name) == nullptr) continue;
    definition += row.text(4) + " ";
    table.mark.facts.insert(attribute.fact);
    if (row.is_null(7)) continue;
    for (const auto& label : nlohmann::json::parse(row.text(7))) table.mark.facts.insert(fact(label));
  }
  table.mark.definition = fact(definition);
}

void refuse_unlogged(const Member& member, bool is_root) {
  const auto refuse = [&](std::string_view why, std::string help) {
    return Failure(kNotLogged, fmt::format("{} {}", member.name, why), {}, std::move(help));
  };
  if (member.kind != 'r' && member.kind != 'p')
    throw refuse("is not an ordinary table, so the log has none of its changes", "remove `load: changes`");
  if (!member.is_logged) throw refuse("is unlogged", fmt::format("ALTER TABLE {} SET LOGGED", member.name));
  if (member.has_children)
    throw refuse("has inheritance children, whose changes are logged apart", "remove `load: changes`");
  if (is_root && member.is_filtered) {
    throw refuse("has row security, which would filter the first copy but not the log",
                 "give the connection's user BYPASSRLS, or remove `load: changes`");
  }
}

/// The key, where it is loaded and every partition logs it. Else all columns, where every partition logs those.
void choose_identity(LoggedTable& table, const std::map<Oid, Member>& members) {
  const Member& root = members.at(table.oid);
  const auto& columns = table.selection.columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (root.key.contains(table.name_of(i))) table.identity.push_back(i);
  }
  table.has_key = !root.key.empty() && table.identity.size() == root.key.size();
  for (const auto& [oid, member] : members) {
    if (member.kind == 'p') continue;
    // With FULL the log never says whether the key was in force.
    if (member.identity == 'f') table.mark.facts.insert(fact("index " + root.key_index));
    if (member.identity == 'f' || (table.has_key && member.identity != 'n' && member.key == root.key)) continue;
    const std::string full = fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", member.name);
    if (!root.key.empty() && !table.has_key) {
      throw Failure(kNoIdentity, fmt::format("the key of {} is not among the source's `columns:`", root.name), {},
                    fmt::format("add {}, or {}", quoted_list({root.key.begin(), root.key.end()}), full));
    }
    throw Failure(kNoIdentity, fmt::format("{} has no replica identity that is the table's key", member.name), {},
                  "give the table a primary key, or " + full);
  }
  if (!table.has_key) {
    table.identity.clear();
    while (table.identity.size() < columns.size()) table.identity.push_back(table.identity.size());
  }
  table.mark.facts.insert(fact(table.has_key ? nlohmann::json(root.key).dump() : "no key"));
}

}  // namespace

std::string fact(const std::string& statement) { return hash_of(statement).hex().substr(0, 10); }

std::string to_text(const Mark& mark) {
  return nlohmann::json{{"position", mark.position},
                        {"facts", mark.facts},
                        {"storage", mark.storage},
                        {"definition", mark.definition},
                        {"last_attribute", mark.last_attribute}}
      .dump();
}

std::optional<Mark> parse_mark(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    return Mark{json.at("position"), json.at("facts"), json.at("storage"), json.at("definition"),
                json.at("last_attribute")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

LoggedTable inspect_table(databases::Session& session, const ReadRequest& request) {
  if (request.options.contains("query"))
    throw Failure(kNotLogged, "the log has the changes of tables, and not of a query", {}, "name a `table:`");
  LoggedTable table{databases::select_wanted(session, request)};
  for (const auto& column : table.selection.columns) {
    if (!column.generated) continue;
    throw Failure(kNotLogged, fmt::format("`{}` is a generated column, which the log leaves out", column.column.name),
                  {}, "list the other columns under `columns:`, and compute this one in a model");
  }
  table.oid = static_cast<Oid>(
      session
          .query(sql("SELECT {}::regclass::oid::int8 AS oid", databases::postgres_literal(table.selection.from.text())))
          .rows.at(0)
          .integer(0));
  const Sql root = sql("{}::oid", table.oid);
  const auto members = read_members(session, root);
  table.mark.facts.insert(fact(fmt::format("table {}", table.oid)));
  table.mark.storage = members.at(table.oid).file;
  for (const auto& [oid, member] : members) {
    refuse_unlogged(member, oid == table.oid);
    table.relations[oid] = member.name;
    if (member.kind == 'r') table.leaves.insert(member.name);
    if (oid == table.oid) continue;
    // The lake does not know which rows a partition had, so it cannot follow one that is truncated or detached.
    table.mark.facts.insert(table.partition_facts[oid] =
                                fact(fmt::format("partition {} {} {}", oid, member.file, member.attached)));
  }
  read_attributes(session, root, table);
  choose_identity(table, members);
  return table;
}

std::optional<std::string> why_copy_again(databases::Session& session, const LoggedTable& table, const Mark& earlier) {
  const Mark& now = table.mark;
  if (!std::ranges::includes(now.facts, earlier.facts)) return "its columns, partitions or options changed";
  if (now.storage != earlier.storage && now.definition != earlier.definition) return "its rows were rewritten";
  // The log names columns, and a name may have been another's meanwhile.
  const auto is_new = [&](const auto& entry) { return entry.second.number > earlier.last_attribute; };
  if (std::ranges::count_if(table.attributes, is_new) != now.last_attribute - earlier.last_attribute)
    return "a column was added and dropped";
  for (const auto& column : table.selection.columns) {
    const auto& attribute = table.attributes.at(column.column.name);
    if (earlier.facts.contains(attribute.fact)) continue;
    if (attribute.number <= earlier.last_attribute || attribute.has_implied_value || !column.column.nullable)
      return fmt::format("`{}` is new, and has values that the log does not show", column.column.name);
  }
  for (const auto& [oid, partition] : table.partition_facts) {
    if (earlier.facts.contains(partition)) continue;
    const std::string& name = table.relations.at(oid);
    if (!session.query(sql("SELECT 1 AS one FROM {} LIMIT 1", Sql::trusted(name))).rows.empty())
      return fmt::format("the partition {} is new, and has rows", name);
  }
  return std::nullopt;
}

}  // namespace hw::connect::change_log
