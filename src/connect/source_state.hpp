#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hw::connect {

/// One entry of the ledger that `load: new_files` keeps.
struct LoadedFile {
  std::string path;      ///< relative to the connection's root
  std::string stamp;     ///< its size and time. While that is the same, the file is not read again.
  std::string checksum;  ///< of its bytes, in hex
};

/// What was committed with the rows that a source's table holds now.
struct SourceState {
  std::vector<LoadedFile> files;     ///< oldest first
  std::optional<std::string> state;  ///< the connector's own
};

}  // namespace hw::connect
