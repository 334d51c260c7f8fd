#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "duck/database.hpp"

namespace hw::duck {

/// Adds rows to a temporary table, a value at a time. Each method throws a QueryFailure.
class Appender {
 public:
  Appender(Connection& connection, const std::string& temporary_table);
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender();

  void add(std::int64_t number);
  void add(std::optional<std::string_view> text);
  void end_row();
  /// Until this, the table may lack the last rows.
  void flush();

 private:
  void check(int state) const;

  void* handle_ = nullptr;
  std::size_t unflushed_bytes_ = 0;
};

}  // namespace hw::duck
