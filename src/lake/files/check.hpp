#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lake/files/folder.hpp"
#include "lake/files/listed.hpp"

namespace hw::lake {

struct DamagedFile {
  ListedFile file;
  bool is_missing = false;
  std::string problem;  ///< such as "is missing"
};

/// What is wrong with the file at `location`, which should be `file` or a copy of it, by its size and its checksum.
std::optional<DamagedFile> compare_file(DataFolder& folder, const std::string& location, const ListedFile& file,
                                        const Checksums& checksums);

/// Names the table, the file and the repair.
Diagnostic describe_damage(const DamagedFile& damaged, bool keeps_rows);

struct FileCheck {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::vector<DamagedFile> damaged;
  Diagnostics diagnostics;  ///< one for each of `damaged`
};

/// Reads every file that the catalog lists. One that has no checksum is decoded. It is safe beside a writer.
FileCheck check_files(Lake& lake);

}  // namespace hw::lake
