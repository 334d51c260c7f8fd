#pragma once

#include <memory>

#include "lake/lake.hpp"
#include "lake/location.hpp"

namespace hw::lake {

/// DuckLake lets two writers insert the same rows, so only the holder of this lock writes. The operating system or
/// the server releases it when the process dies.
class WriterLock {
 public:
  virtual ~WriterLock() = default;

  virtual bool try_acquire() = 0;
  /// Whether another process holds it. It does not take it.
  virtual bool is_taken() = 0;
  /// Who holds it, as far as can be told.
  virtual std::string holder() = 0;
  /// Throws a Failure if it has been lost.
  virtual void verify() {}
};

/// Whether any process is writing the lake now.
bool has_writer(const duck::Database& database, const Catalog& catalog);

/// Waits as `options` allow. Throws a Failure that names the holder once the time is up.
std::unique_ptr<WriterLock> acquire_writer_lock(const duck::Database& database, const Catalog& catalog,
                                                const OpenOptions& options);

}  // namespace hw::lake
