#include "lake/writer_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/files.hpp"
#include "base/interrupt.hpp"

namespace hw::lake {
namespace {

using duck::Literal;
using duck::sql;

const Code kLocked{
    "HW0402", "another run holds the lake",
    "One process at a time writes a lake, under a file lock or a PostgreSQL advisory lock. Others wait "
    "for it, for as long as `--wait` allows. The lock goes with its process, so a killed run leaves none. "
    "Reading never needs it."};

constexpr std::chrono::milliseconds kPoll{100};

/// At most 63 bytes, which is all that PostgreSQL keeps of an application's name.
std::string this_process() {
  char host[24] = {};
  gethostname(host, sizeof host - 1);
  return fmt::format("headwater {} on {} since {}Z", getpid(), host, format_instant(now()).substr(11, 8));
}

class FileLock : public WriterLock {
 public:
  explicit FileLock(fs::path path) : path_(std::move(path)) {
    std::error_code reported_below;
    fs::create_directories(path_.parent_path(), reported_below);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail();
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() override { close(descriptor_); }

  bool try_acquire() override {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK && errno != EINTR) fail();
      return false;
    }
    // On a full disk the name stays unwritten, and `vacuum` can still run.
    const std::string name = fmt::format("{:<64}", this_process());
    [[maybe_unused]] const auto written = pwrite(descriptor_, name.data(), name.size(), 0);
    return true;
  }

  bool is_taken() override { return flock(descriptor_, LOCK_SH | LOCK_NB) != 0 || flock(descriptor_, LOCK_UN) != 0; }

  std::string holder() override {
    const std::string name = read_file(path_);
    return name.substr(0, name.find_last_not_of(' ') + 1);
  }

 private:
  [[noreturn]] void fail() const {
    throw Failure(kLocked, fmt::format("cannot lock {}: {}", path_.string(), std::strerror(errno)));
  }

  fs::path path_;
  int descriptor_ = -1;
};

/// DuckDB pools its PostgreSQL sessions, and keeps one to itself only for the length of a transaction.
class AdvisoryLock : public WriterLock {
 public:
  AdvisoryLock(const duck::Database& database, const std::string& url) : connection_(database) {
    connection_.execute(sql("ATTACH {} AS _lock (TYPE postgres); BEGIN", Literal{url}));
    ask(
        sql("SELECT set_config('application_name', {}, true) || set_config('idle_in_transaction_session_timeout', '0', "
            "true)",
            Literal{this_process()}));
  }
  AdvisoryLock(const AdvisoryLock&) = delete;
  AdvisoryLock& operator=(const AdvisoryLock&) = delete;
  ~AdvisoryLock() override { connection_.rollback(); }

  bool try_acquire() override { return ask(sql("SELECT pg_try_advisory_xact_lock({}, 1)::text", kKey)) == "true"; }

  bool is_taken() override { return !holder().empty(); }

  std::string holder() override {
    return ask(
        sql("SELECT application_name::text FROM pg_locks l JOIN pg_stat_activity USING (pid) "
            "WHERE locktype = 'advisory' AND classid = {} AND granted AND datname = current_database()",
            kKey));
  }

  void verify() override {
    try {
      if (try_acquire()) return;
    } catch (const duck::QueryFailure&) {
      throw_if_interrupted();
    }
    throw Failure(kLocked, "the connection that held the lake's lock was lost", {},
                  "run again: nothing more was committed");
  }

 private:
  static constexpr int kKey = 0x48574C4B;  // "HWLK"

  std::string ask(const duck::Sql& query) {
    const auto answer = connection_.query(sql("FROM postgres_query('_lock', {})", Literal{query.text()}));
    return answer.rows.empty() ? "" : answer.rows[0].text(0);
  }

  duck::Connection connection_;
};

std::unique_ptr<WriterLock> lock_of(const duck::Database& database, const Catalog& catalog) {
  if (const auto* postgres = std::get_if<PostgresCatalog>(&catalog))
    return std::make_unique<AdvisoryLock>(database, postgres->url);
  return std::make_unique<FileLock>(std::get<fs::path>(catalog).string() + ".lock");
}

}  // namespace

bool has_writer(const duck::Database& database, const Catalog& catalog) {
  return lock_of(database, catalog)->is_taken();
}

std::unique_ptr<WriterLock> acquire_writer_lock(const duck::Database& database, const Catalog& catalog,
                                                const OpenOptions& options) {
  std::unique_ptr<WriterLock> lock = lock_of(database, catalog);
  const Stopwatch waited;
  for (bool announced = false; !lock->try_acquire(); announced = true) {
    const auto holder = [&] {
      const std::string name = lock->holder();
      return name.empty() ? "another run" : name;
    };
    if (options.wait && waited.seconds() >= static_cast<double>(options.wait->count())) {
      throw Failure(kLocked, "the lake is held by " + holder(), {},
                    "wait for it to finish, or allow longer with --wait");
    }
    if (!announced && options.on_wait) options.on_wait(holder());
    pause_for(kPoll);
  }
  return lock;
}

}  // namespace hw::lake
