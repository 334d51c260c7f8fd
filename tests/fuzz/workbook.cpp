#include "connect/files/workbook.hpp"

#include <minizip/zip.h>

#include <array>

#include "base/files.hpp"
#include "base/text.hpp"
#include "connect/csv/records.hpp"
#include "fuzz.hpp"

/// Each line is one member of the archive, since a changed byte of the archive itself would only fail its checksum.
void hw::fuzz(const std::string& bytes) {
  namespace csv = connect::csv;
  static const TemporaryDirectory kFolder;
  constexpr std::array kMembers = {"xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/t", "xl/s", "xl/1"};
  const csv::TextFile workbook{"book.xlsx", kFolder.path() / "book.xlsx"};
  const auto lines = split(bytes, '\n');
  zipFile archive = zipOpen(workbook.path.c_str(), APPEND_STATUS_CREATE);
  for (std::size_t i = 0; i < std::min(lines.size(), kMembers.size()); ++i) {
    zipOpenNewFileInZip(archive, kMembers.at(i), nullptr, nullptr, 0, nullptr, 0, nullptr, 0, 0);
    zipWriteInFileInZip(archive, lines[i].data(), static_cast<unsigned>(lines[i].size()));
  }
  require(zipClose(archive, nullptr) == ZIP_OK, "the archive was written");

  csv::Scratch scratch(kFolder.path());
  Diagnostics notes;
  const csv::TextFile sheet = connect::files::sheet_as_csv(workbook, "", {}, scratch, notes);
  check_diagnostics(notes);
  csv::RecordReader reader(sheet, {}, {});
  std::size_t width = 0;
  for (csv::Record record; reader.next(record); width = record.cells.size()) {
    require(record.quoting == csv::Quoting::Regular, "a cell's text stays in its cell");
    require(width == 0 || record.cells.size() == width, "each row has as many cells");
  }
}
