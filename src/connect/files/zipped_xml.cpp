#include "connect/files/zipped_xml.hpp"

#include <expat.h>
#include <fmt/core.h>
#include <minizip/unzip.h>

#include <exception>

#include "base/interrupt.hpp"

namespace hw::connect::files {
namespace {

const Code kWorkbook{"HW0520", "a workbook cannot be read",
                     "Excel sources are .xlsx or .xlsm files without a password; the older .xls is not read. `sheet:` "
                     "names the sheet, and the default is the first that is not hidden."};

constexpr std::size_t kLongestText = 16U << 20U;
constexpr std::uint64_t kLargestMember = std::uint64_t{4} << 30U;
constexpr int kDeepestNesting = 100;
constexpr int kIgnoringCase = 2;

std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

struct Parsing {
  const ZippedXml& archive;
  const XmlHandler& handler;
  XML_Parser parser;
  std::string text;
  int depth = 0;
  std::exception_ptr failure;
};

/// An exception must not pass through Expat.
template <class Work>
void guarded(void* data, Work work) {
  auto& parsing = *static_cast<Parsing*>(data);
  try {
    if (!parsing.failure) work(parsing);
  } catch (...) {
    parsing.failure = std::current_exception();
    XML_StopParser(parsing.parser, XML_FALSE);
  }
}

void on_start(void* data, const char* name, const char** attributes) {
  guarded(data, [&](Parsing& parsing) {
    if (++parsing.depth > kDeepestNesting) parsing.archive.refuse("is nested too deeply");
    parsing.text.clear();
    parsing.handler.on_start({local_name(name), attributes});
  });
}

void on_end(void* data, const char* name) {
  guarded(data, [&](Parsing& parsing) {
    --parsing.depth;
    parsing.handler.on_end(local_name(name), parsing.text);
    parsing.text.clear();
  });
}

void on_text(void* data, const char* text, int size) {
  guarded(data, [&](Parsing& parsing) {
    if (parsing.text.append(text, size).size() > kLongestText) parsing.archive.refuse("has a cell of over 16 MB");
  });
}

void on_doctype(void* data, const char* /*name*/, const char* /*system*/, const char* /*id*/, int /*has_subset*/) {
  guarded(data, [](Parsing& parsing) { parsing.archive.refuse("declares XML entities, as no workbook does"); });
}

}  // namespace

std::string_view XmlElement::attribute(std::string_view wanted) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (local_name(pair[0]) == wanted) return pair[1];
  }
  return {};
}

ZippedXml::ZippedXml(const csv::TextFile& file) : name_(file.name), archive_(unzOpen64(file.path.c_str()), unzClose) {
  if (archive_) return;
  csv::open_to_read(file);
  refuse("is not an .xlsx workbook, or has a password");
}

bool ZippedXml::parse(const std::string& member, const XmlHandler& handler) {
  if (unzLocateFile(archive_.get(), member.c_str(), kIgnoringCase) != UNZ_OK) return false;
  if (unzOpenCurrentFile(archive_.get()) != UNZ_OK) refuse("is damaged");
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr), XML_ParserFree);
  Parsing parsing{*this, handler, parser.get()};
  XML_SetUserData(parser.get(), &parsing);
  XML_SetElementHandler(parser.get(), on_start, on_end);
  XML_SetCharacterDataHandler(parser.get(), on_text);
  XML_SetStartDoctypeDeclHandler(parser.get(), on_doctype);
  std::string block(1U << 16U, '\0');
  std::uint64_t total = 0;
  for (int size = 1; size > 0; total += size) {
    throw_if_interrupted();
    if (total > kLargestMember) refuse("unpacks to more than 4 GB");
    size = unzReadCurrentFile(archive_.get(), block.data(), block.size());
    const bool parsed = size >= 0 && XML_Parse(parser.get(), block.data(), size, size == 0 ? 1 : 0) == XML_STATUS_OK;
    if (parsing.failure) std::rethrow_exception(parsing.failure);
    if (!parsed) refuse("is damaged");
  }
  if (unzCloseCurrentFile(archive_.get()) != UNZ_OK) refuse("is damaged");
  return true;
}

void ZippedXml::refuse(std::string_view why, std::string help) const {
  throw Failure(kWorkbook, fmt::format("{} {}", name_, why), csv::Place{name_}.span(), std::move(help));
}

}  // namespace hw::connect::files
