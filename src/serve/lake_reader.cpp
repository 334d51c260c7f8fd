#include "serve/lake_reader.hpp"

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "lake/location.hpp"
#include "lake/run_log.hpp"

namespace hw::serve {
namespace {

/// Every open page asks about once a second, which a catalog that is down should not have to bear.
constexpr double kSecondsBetweenAttempts = 5;

/// The count shows a vacuum, and the time a lake that was made anew. A run that fails may make no snapshot.
std::string mark_of(lake::Lake& lake) {
  const auto mark =
      lake.connection().query(duck::sql("SELECT concat_ws(' ', count(*), max(snapshot_id), max(snapshot_time)) FROM {}",
                                        lake.metadata("ducklake_snapshot")));
  return hash_of(mark.rows.at(0).text(0) + " " + lake::run_log_mark(lake)).hex();
}

}  // namespace

bool LakeReader::is_current(const project::Project& project) {
  const lake::Catalog catalog = lake::catalog_of(project);
  if (const auto* file = std::get_if<fs::path>(&catalog); file != nullptr && !fs::exists(*file)) {
    lake_.reset();
    revision_.clear();
    return true;
  }
  try {
    return lake_ && mark_of(*lake_) == revision_;
  } catch (const duck::QueryFailure&) {
    return false;  // opening it again either mends the connection or says what is wrong
  }
}

/// Opens it afresh after a commit, since DuckLake keeps every version of the catalog that it has seen.
void LakeReader::refresh(const live::CompiledPtr& compiled) {
  if (!compiled->project) return;
  const bool same_project = opened_for_.lock() == compiled;
  if (same_project && failure_ && since_failure_.seconds() < kSecondsBetweenAttempts) return;
  failure_.reset();
  opened_for_ = compiled;
  try {
    if (same_project && is_current(*compiled->project)) return;
    lake_.reset();
    lake_ = lake::Lake::open(*compiled->project);
    // The first commit may land between the opening and the mark, which would then vouch for a lake seen as empty.
    revision_ = lake_ && lake_->has_bookkeeping() ? mark_of(*lake_) : "";
  } catch (const Failure& failure) {
    lake_.reset();
    revision_ = "unreadable";
    failure_ = failure.diagnostic;
    since_failure_ = {};
  }
}

std::string LakeReader::revision(const live::CompiledPtr& compiled) {
  const std::scoped_lock lock(mutex_);
  refresh(compiled);
  return revision_;
}

report::Json LakeReader::read(const live::CompiledPtr& compiled,
                              const std::function<report::Json(lake::Lake*)>& reader) {
  const std::scoped_lock lock(mutex_);
  refresh(compiled);
  if (failure_) throw Failure(*failure_);
  return reader(lake_.get());
}

}  // namespace hw::serve
