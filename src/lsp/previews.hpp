#pragma once

#include <future>
#include <list>
#include <optional>

#include "analysis/compile/compiler.hpp"
#include "base/files.hpp"
#include "live/rpc.hpp"

namespace hw::lsp {

/// Runs each preview on a thread of its own, so that typing goes on meanwhile.
class Previews {
 public:
  explicit Previews(live::Peer& peer) : peer_(peer) {}
  ~Previews();
  Previews(const Previews&) = delete;
  Previews& operator=(const Previews&) = delete;

  /// Answers `request` with the rows, and shows them: as a document where the client can open one, or in a message.
  void start(const live::Message& request, const project::Project& project, analysis::Script script, bool as_document);

 private:
  live::Peer& peer_;
  /// Rows stay on disk no longer than the server runs.
  std::optional<TemporaryDirectory> folder_;
  std::size_t started_ = 0;
  std::list<std::pair<Cancellation, std::future<void>>> running_;
};

}  // namespace hw::lsp
