#pragma once

#include <exception>
#include <functional>

#include "connect/change_log/server.hpp"

namespace hw::connect::change_log {

/// The log cannot be applied to one table's rows, which a new copy gets around.
struct Unusable : std::exception {
  Unusable(std::size_t table, std::string reason) : table(table), reason(std::move(reason)) {}
  [[nodiscard]] const char* what() const noexcept override { return reason.c_str(); }

  std::size_t table;
  std::string reason;
};

/// One table's changes since it was last truncated, as text in a temporary table. Its columns are `n`, which counts
/// them; `kind`, which is I, U or D; `unchanged`, which has a `u` at the place of each value that was not sent; `o0`,
/// `o1`, ... for the identity before; and `v0`, `v1`, ... for the values after.
struct Events {
  duck::Sql table;
  std::int64_t count = 0;
  bool was_truncated = false;
  std::set<std::size_t> unsent;  ///< the columns that have any such value

  [[nodiscard]] bool empty() const { return count == 0 && !was_truncated; }
};

struct Follower {
  const LoggedTable& table;
  /// Whether a transaction is one that its rows lack.
  std::function<bool(const message::Begin&)> wants;
  /// A change may lack the columns after this one, which were NULL then.
  std::int64_t last_old_attribute = 0;
};

/// Reads the slot up to `end` into tables of `duck`, one for each follower. Throws Unusable, or as Server does.
std::vector<Events> read_events(Server& server, Lsn end, const std::vector<Follower>& followers,
                                duck::Connection& duck);

}  // namespace hw::connect::change_log
