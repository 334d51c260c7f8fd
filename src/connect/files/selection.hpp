#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "connect/files/format.hpp"
#include "connect/files/reader.hpp"

namespace hw::connect::files {

/// The column that holds the path of each row's file.
inline constexpr std::string_view kFileName = "_file";

/// Which files a read takes.
struct Selection {
  bool only_new = false;
  std::vector<Entry> files;
  std::optional<Format> format;         ///< nothing only where there are no files
  std::optional<duck::Sql> superseded;  ///< `Scan::superseded`
};

const std::vector<OptionSpec>& source_option_specs();

/// The files that `path` matches, without those that the ledger has. Reports those that changed since.
Selection select_files(Input& input);

/// The ledger's entries for `Input::files`. Reports one that repeats an earlier file under another name.
std::vector<LoadedFile> ledger_entries(Input& input);

/// The same for the same rows. Nothing while a file is still changing.
std::optional<Hash> version_of(const Input& input, const Selection& selection);

}  // namespace hw::connect::files
