#include "live/rpc.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/child.hpp"
#include "base/files.hpp"
#include "fuzz.hpp"

/// All that an editor or an agent sends, up to the end of its input.
void hw::fuzz(const std::string& bytes) {
  static const TemporaryDirectory kFolder;
  write_file(kFolder.path() / "input", bytes);
  const Descriptor input(open((kFolder.path() / "input").c_str(), O_RDONLY | O_CLOEXEC));
  const Descriptor output(open("/dev/null", O_WRONLY | O_CLOEXEC));
  dup2(input.number(), STDIN_FILENO);
  dup2(output.number(), STDOUT_FILENO);
  live::Peer peer({.has_headers = !bytes.starts_with('{'), .cancel_method = "cancel", .cancel_key = "id"});
  while (!peer.has_ended()) {
    const auto message = peer.next(std::chrono::seconds(1));
    if (!message) continue;
    require(message->params.is_object(), "a message has its parameters");
    if (!message->id.is_null()) peer.answer(*message, [&] { return message->params.at("text"); });
  }
}
