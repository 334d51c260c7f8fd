#include "run/logs/read.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/interrupt.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "connect/change_log/text_values.hpp"
#include "connect/databases/failures.hpp"
#include "connect/databases/reader.hpp"
#include "duck/convert.hpp"
#include "run/jobs/staged_rows.hpp"
#include "run/logs/fold.hpp"

namespace hw::run {
namespace {

namespace change_log = connect::change_log;
using change_log::Unusable;
using duck::Identifier;
using duck::Sql;
using duck::sql;

const Code kGap{"HW2007", "the log no longer has all of a table's changes",
                "The replication slot was dropped, was lost in a failover or to `max_slot_wal_keep_size`, or has moved "
                "past the table, as after `rollback`, `restore`, or a second copy of the lake. Changes are never "
                "skipped, so the table stays as it is until `--full-refresh` copies it again."};

const Code kUnsteady{"HW2008", "a table keeps changing its shape",
                     "Each time that it was copied, its columns or partitions had changed again before the log was "
                     "read. Nothing was written, and the next run tries again."};

const Code kInexactKey{"HW2009", "a key would be rounded",
                       "The log names rows by their key, so two keys must not become one on their way into the lake."};

constexpr int kMostRounds = 4;

class LogReader {
 public:
  LogReader(const JobContext& job, const LogTask& task)
      : job_(job), server_(job.duck.database(), job.project, task.connection, job.lake.id()) {
    for (const auto& source : task.sources) {
      Part& part = parts_.emplace_back(job.project, source);
      part.open.request.attempt = job.attempt;
      if (!source.stored || source.is_refreshed) part.why_copied = "it is copied afresh";
    }
  }

  LogBatch read() {
    server_.check();
    for (int round = 1;; ++round) {
      try {
        return read_once();
      } catch (const Unusable& unusable) {
        Part& part = parts_[unusable.table];
        if (round == kMostRounds)
          throw Failure(kUnsteady, fmt::format("{} cannot be followed: {}", part.node.name.str(), unusable.reason));
        part.why_copied = "it is copied again, as " + unusable.reason;
        part.copy.reset();
      }
    }
  }

 private:
  struct Part {
    Part(const project::Project& project, const LogSource& source)
        : source(source), node(project.nodes[source.node]), open(project, node, nullptr) {}

    const LogSource& source;
    const project::Node& node;
    analysis::OpenSource open;
    std::optional<std::string> why_copied;
    std::optional<change_log::Copy> copy;
    change_log::Mark copied_as;
  };

  /// Places a failure at the source that it is about.
  template <class Work>
  auto about(const Part& part, const Work& work) {
    try {
      try {
        return work();
      } catch (const duck::QueryFailure& failure) {
        connect::databases::throw_classified(failure, part.node.name.str());
      }
    } catch (Failure& failure) {
      if (!failure.diagnostic.span.file) failure.diagnostic.span = part.node.span;
      throw;
    }
  }

  std::vector<change_log::LoggedTable> inspect(bool publishes) {
    std::vector<change_log::LoggedTable> tables;
    for (const Part& part : parts_)
      about(part,
            [&] { refuse_inexact_key(part, tables.emplace_back(inspect_source(server_, part.source, part.open))); });
    if (publishes) server_.publish(tables);
    for (std::size_t i = 0; i < parts_.size(); ++i) about(parts_[i], [&] { server_.note_publication(tables[i]); });
    return tables;
  }

  LogBatch read_once() {
    const auto tables = inspect(true);
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      Part& part = parts_[i];
      if (part.why_copied && !part.copy) continue;
      if (const auto why =
              why_copy_again(server_.session(), tables[i], part.copy ? part.copied_as : part.source.mark)) {
        part.why_copied = "it is copied again, as " + *why;
        part.copy.reset();
      }
    }
    ready_slot(tables);
    copy_tables(tables);
    LogBatch batch{.end = server_.settled_end()};

    std::vector<change_log::Follower> followers;
    for (const Part& part : parts_) {
      const auto wants = [&part](const change_log::message::Begin& transaction) {
        return part.copy ? !part.copy->snapshot.sees(transaction.xid) : transaction.commit >= part.source.mark.position;
      };
      followers.push_back(
          {tables[followers.size()], wants, (part.copy ? part.copied_as : part.source.mark).last_attribute});
    }
    const auto events = read_events(server_, batch.end, followers, job_.duck);
    refuse_changed_shapes(tables);
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      change_log::Mark mark = tables[i].mark;
      mark.position = batch.end;
      batch.tables[part.source.node] = {about(part, [&] { return rows_of(i, tables[i], events[i]); }), to_text(mark),
                                        part.why_copied.value_or("the log has changes for it")};
    }
    return batch;
  }

  /// The catalog was read before the end of the log was chosen, and must hold up to that end.
  void refuse_changed_shapes(const std::vector<change_log::LoggedTable>& tables) {
    const auto now = inspect(false);
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const change_log::Mark& before = tables[i].mark;
      const change_log::Mark& after = now[i].mark;
      if (after.facts != before.facts || (after.storage != before.storage && after.definition != before.definition))
        throw Unusable(i, "it was altered while the log was read");
    }
  }

  void ready_slot(const std::vector<change_log::LoggedTable>& tables) {
    const auto slot = server_.slot();
    const bool is_usable = slot && !slot->is_lost;
    bool is_needed = false;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      const change_log::Lsn position = part.source.mark.position;
      const bool has_log = is_usable && slot->confirmed <= position && position <= slot->confirmed + slot->lag_bytes;
      // Should this run fail, a table that it copies by choice goes on from where it was.
      is_needed = is_needed || part.copy ||
                  (has_log && part.source.stored &&
                   (!part.why_copied || !why_copy_again(server_.session(), tables[i], part.source.mark)));
      if (has_log || part.why_copied) continue;
      const std::string state = !slot        ? "is gone"
                                : !is_usable ? "has lost its log, or is of another database"
                                             : "is at " + change_log::format_lsn(slot->confirmed);
      throw Failure(kGap,
                    fmt::format("{} needs the log from {}, but the slot {} {}", part.node.name.str(),
                                change_log::format_lsn(position), server_.name(), state),
                    part.node.span,
                    fmt::format("copy the connection's tables again: headwater run {} --full-refresh",
                                shell_word(part.node.name.str())));
    }
    if (is_needed) return;
    // Nothing needs the older log, which may be of a publication that is gone.
    if (is_usable) return server_.advance(server_.settled_end());
    server_.await_writers(change_log::Writers::OfServer, job_.report);
    server_.create_slot();
  }

  void copy_tables(const std::vector<change_log::LoggedTable>& tables) {
    bool has_waited = false;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      Part& part = parts_[i];
      if (!part.why_copied || part.copy) continue;
      if (!std::exchange(has_waited, true)) server_.await_writers(change_log::Writers::OfDatabase, job_.report);
      part.copy = about(part, [&] { return server_.copy(part.open.request); });
      part.copied_as = tables[i].mark;
    }
  }

  /// As `parse_values`, and then as the run was checked.
  Sql parse(const Part& part, const change_log::LoggedTable& table, const Sql& rows,
            const std::vector<std::size_t>& columns) {
    const analysis::NodeAnalysis& analysed = job_.analysis.nodes[part.source.node];
    Columns given;
    for (const auto& remote : table.selection.columns)
      given.push_back(connect::databases::to_stored(remote.column, part.open.request.declared).to);
    Sql parsed = parse_values(server_, table, part.open.request, job_.duck, rows, columns);
    for (const Assignments& pass : {checked_columns(given, part.node, analysed), analysed.assignments}) {
      std::vector<Sql> values;
      for (Assignment assignment : pass) {
        const auto is_it = [&](std::size_t column) { return iequals(table.name_of(column), assignment.to.name); };
        if (std::ranges::none_of(columns, is_it)) continue;
        // A value that was not sent is NULL here. The lake refuses any other.
        assignment.from.nullable = assignment.to.nullable = true;
        values.push_back(sql("{} AS {}", duck::convert(assignment), Identifier{assignment.to.name}));
      }
      parsed = sql("SELECT * REPLACE ({}) FROM ({})", duck::join(values), parsed);
    }
    return parsed;
  }

  void refuse_inexact_key(const Part& part, const change_log::LoggedTable& table) const {
    const Columns& columns = job_.analysis.nodes[part.source.node].table_columns;
    for (const std::size_t key : table.has_key ? table.identity : std::vector<std::size_t>()) {
      const auto& remote = table.selection.columns[key];
      const Type& stored = find_column(columns, remote.column.name)->type;
      const bool is_float = stored.id == TypeId::Double || stored.id == TypeId::Float;
      if (remote.loose
              ? !is_float
              : weakest_mode(remote.column.type, stored) != CastMode::Explicit &&
                    (part.node.write.cast != CastMode::Explicit || holds_every_value(remote.column.type, stored))) {
        continue;
      }
      throw Failure(kInexactKey, fmt::format("the key `{}` is stored as {}", remote.column.name, to_string(stored)), {},
                    "declare a type that holds each of its values");
    }
  }

  /// The rows that the changes apply to.
  Sql base_of(const Part& part, const change_log::Events& events) const {
    const analysis::NodeAnalysis& analysed = job_.analysis.nodes[part.source.node];
    if (events.was_truncated) return duck::empty_select(analysed.table_columns);
    if (part.copy) {
      const connect::Scan& scan = part.copy->scan;
      return duck::convert_query(duck::convert_query(scan.rows, checked_columns(scan.columns, part.node, analysed)),
                                 analysed.assignments);
    }
    const Sql columns = duck::join_each(analysed.table_columns, [&](const Column& column) {
      const bool is_stored = find_column(part.source.stored->columns, column.name) != nullptr;
      return is_stored ? duck::to_sql(Identifier{column.name})
                       : sql("CAST(NULL AS {}) AS {}", column.type, Identifier{column.name});
    });
    return sql("SELECT {}, rowid FROM {}", columns, job_.lake.table(part.node.name));
  }

  decltype(LoggedRows::rows) rows_of(std::size_t index, const change_log::LoggedTable& table,
                                     const change_log::Events& events) {
    const Part& part = parts_[index];
    const Columns& columns = job_.analysis.nodes[part.source.node].table_columns;
    Sql base = base_of(part, events);
    const bool is_whole = part.copy || events.was_truncated;
    const bool is_wider = !is_whole && columns.size() > part.source.stored->columns.size();
    if (events.count == 0) {
      if (is_whole) return base;
      if (!is_wider) return lake::Unchanged{};
      return lake::Edit{sql("SELECT *, 0 AS rowid FROM ({})", duck::empty_select(columns)),
                        duck::empty_select(columns)};
    }
    const Folded folded = fold_events(
        job_.duck, {index, part.source, table, events, columns, base, part.source.is_restricted && !is_whole,
                    [&](const Sql& rows, const auto& some) { return parse(part, table, rows, some); }});
    if (is_whole) {
      Columns identity;
      for (const std::size_t column : table.identity) identity.push_back(*find_column(columns, table.name_of(column)));
      return sql("FROM ({}) b ANTI JOIN ({}) t ON {} UNION ALL {}", base, stage_rows(job_, folded.touched, identity),
                 folded.same_identity, stage_rows(job_, folded.fresh, columns));
    }
    const Sql difference = sql("temp.main.{}", Identifier{"edit_" + random_id()});
    const lake::Edit edit = lake::least_edit(job_.duck, difference, folded.reached, folded.fresh, columns);
    if (!is_wider && job_.duck.integer(sql("SELECT count(*) FROM {}", difference)) == 0) return lake::Unchanged{};
    return stage_edit(job_, edit, columns);
  }

  const JobContext& job_;
  change_log::Server server_;
  std::deque<Part> parts_;
};

}  // namespace

LogBatch read_log(const JobContext& job, const LogTask& task) {
  try {
    return LogReader(job, task).read();
  } catch (const duck::QueryFailure& failure) {
    connect::databases::throw_classified(failure, "postgres");
  }
}

}  // namespace hw::run
