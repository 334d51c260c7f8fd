#include "connect/change_log/events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/overloaded.hpp"
#include "duck/appender.hpp"

namespace hw::connect::change_log {
namespace {

using duck::Identifier;
using duck::sql;
using Kind = message::Change::Kind;

constexpr std::size_t kAbsent = static_cast<std::size_t>(-1);

/// Stages one follower's changes.
class EventWriter {
 public:
  EventWriter(std::size_t index, const Follower& follower, duck::Connection& duck)
      : index_(index), follower_(follower), table_(follower.table), duck_(duck) {}

  void begin(const message::Begin& transaction, Lsn end) {
    is_wanted_ = transaction.commit < end && follower_.wants(transaction);
  }

  void forget_layout(Oid relation) { layouts_.erase(relation); }

  void add(const message::Change& change, const message::Relation& relation) {
    if (!is_wanted_) return;
    if (!appender_) start();
    const Layout& layout = layout_of(relation);
    if (change.kind != Kind::Insert && !layout.has_identity) refuse("its replica identity changed");
    if (change.kind == Kind::Update && !table_.has_key && change.before.empty()) refuse("its replica identity changed");
    const auto at = [&](const message::Tuple& tuple, std::size_t column) {
      return layout.places[column] < tuple.size() ? tuple[layout.places[column]] : message::Value();
    };
    const std::size_t width = layout.places.size();
    after_.clear();
    unchanged_.clear();
    for (std::size_t column = 0; column < width; ++column) {
      message::Value value = at(change.after, column);
      if (value.is_unchanged && at(change.before, column).text) value = at(change.before, column);
      if (value.is_unchanged) {
        unchanged_.resize(width, '-');
        unchanged_[column] = 'u';
        events_.unsent.insert(column);
      }
      after_.push_back(value);
    }
    const char kind = static_cast<char>(change.kind);
    appender_->add(events_.count++);
    appender_->add(std::string_view(&kind, 1));
    appender_->add(unchanged_);
    for (const std::size_t column : table_.identity) {
      const message::Value old = change.before.empty() ? after_[column] : at(change.before, column);
      if (old.is_unchanged || after_[column].is_unchanged) refuse("the log lacks a part of a row's identity");
      appender_->add(old.text);
    }
    for (const auto& value : after_) appender_->add(value.text);
    appender_->end_row();
  }

  void truncate(Oid relation) {
    if (!is_wanted_) return;
    if (relation != table_.oid) refuse("a partition was truncated");
    start();
    events_.was_truncated = true;
  }

  Events finish() {
    if (appender_) appender_->flush();
    return events_;
  }

 private:
  struct Layout {
    std::vector<std::size_t> places;  ///< of each selected column in a tuple
    bool has_identity = true;
  };

  [[noreturn]] void refuse(const char* reason) const { throw Unusable(index_, reason); }

  void start() {
    appender_.reset();
    const std::string name = fmt::format("(events {})", index_);
    std::string columns = "n BIGINT, kind VARCHAR, unchanged VARCHAR";
    for (std::size_t i = 0; i < table_.identity.size(); ++i) columns += fmt::format(", o{} VARCHAR", i);
    for (std::size_t i = 0; i < table_.selection.columns.size(); ++i) columns += fmt::format(", v{} VARCHAR", i);
    duck_.execute(sql("CREATE OR REPLACE TEMP TABLE {} ({})", Identifier{name}, duck::Sql::trusted(columns)));
    events_ = {sql("temp.main.{}", Identifier{name})};
    appender_.emplace(duck_, name);
  }

  /// Whether each name can only mean the column that has it now. A partition has its old ones in an order of its own.
  [[nodiscard]] bool has_todays_names(const message::Relation& relation) const {
    std::int64_t last_old = 0;
    std::int64_t last_new = follower_.last_old_attribute;
    for (const auto& sent : relation.attributes) {
      const auto found = table_.attributes.find(sent.name);
      if (found == table_.attributes.end()) return false;
      const std::int64_t number = found->second.number;
      const bool is_in_place = number > follower_.last_old_attribute
                                   ? number == ++last_new
                                   : std::exchange(last_old, number) < number || relation.oid != table_.oid;
      if (!is_in_place) return false;
    }
    return true;
  }

  const Layout& layout_of(const message::Relation& relation) {
    if (const auto known = layouts_.find(relation.oid); known != layouts_.end()) return known->second;
    const auto& sent = relation.attributes;
    if (!has_todays_names(relation)) refuse("its columns changed");
    Layout layout;
    for (const auto& column : table_.selection.columns) {
      const auto& attribute = table_.attributes.at(column.column.name);
      const auto found = std::ranges::find(sent, column.column.name, &message::Relation::Attribute::name);
      if (found == sent.end() ? attribute.number <= follower_.last_old_attribute : found->type != attribute.type)
        refuse("its columns changed");
      layout.places.push_back(found == sent.end() ? kAbsent : static_cast<std::size_t>(found - sent.begin()));
    }
    layout.has_identity = std::ranges::all_of(table_.identity, [&](std::size_t column) {
      return layout.places[column] == kAbsent ? !table_.has_key : sent[layout.places[column]].is_identity;
    });
    return layouts_[relation.oid] = std::move(layout);
  }

  std::size_t index_;
  const Follower& follower_;
  const LoggedTable& table_;
  duck::Connection& duck_;
  bool is_wanted_ = false;
  std::map<Oid, Layout> layouts_;
  std::optional<duck::Appender> appender_;
  Events events_;
  message::Tuple after_;
  std::string unchanged_;
};

}  // namespace

std::vector<Events> read_events(Server& server, Lsn end, const std::vector<Follower>& followers,
                                duck::Connection& duck) {
  std::deque<EventWriter> writers;
  std::map<Oid, std::vector<EventWriter*>> by_relation;
  for (const auto& follower : followers) {
    EventWriter& writer = writers.emplace_back(writers.size(), follower, duck);
    for (const auto& [oid, name] : follower.table.relations) by_relation[oid].push_back(&writer);
  }
  std::map<Oid, message::Relation> relations;
  const Overloaded take{[&](const message::Begin& transaction) {
                          for (auto& writer : writers) writer.begin(transaction, end);
                        },
                        [&](const message::Relation& relation) {
                          relations[relation.oid] = relation;
                          for (auto* writer : by_relation[relation.oid]) writer->forget_layout(relation.oid);
                        },
                        [&](const message::Change& change) {
                          for (auto* writer : by_relation[change.relation])
                            writer->add(change, relations.at(change.relation));
                        },
                        [&](const message::Truncate& truncate) {
                          for (const Oid oid : truncate.relations) {
                            for (auto* writer : by_relation[oid]) writer->truncate(oid);
                          }
                        },
                        [](const message::Other&) {}};
  server.read(end, [&](std::string_view bytes) { std::visit(take, parse_message(bytes)); });
  std::vector<Events> events;
  for (auto& writer : writers) events.push_back(writer.finish());
  return events;
}

}  // namespace hw::connect::change_log
