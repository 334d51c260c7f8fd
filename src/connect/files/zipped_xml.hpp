#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "connect/csv/text_file.hpp"

namespace hw::connect::files {

/// Names are given without their namespace's prefix.
struct XmlElement {
  std::string_view name;
  const char** attributes;

  /// Empty where it is absent.
  [[nodiscard]] std::string_view attribute(std::string_view wanted) const;
};

struct XmlHandler {
  std::function<void(const XmlElement&)> on_start = [](const XmlElement&) {};
  /// `text` is what came since the last tag.
  std::function<void(std::string_view name, const std::string& text)> on_end = [](std::string_view,
                                                                                  const std::string&) {};
};

/// A ZIP archive of XML files, as a workbook is. Each method throws a Failure where it is damaged.
class ZippedXml {
 public:
  explicit ZippedXml(const csv::TextFile& file);

  /// Streams one member through `handler`. False where there is no such member.
  bool parse(const std::string& member, const XmlHandler& handler);

  [[noreturn]] void refuse(std::string_view why,
                           std::string help = "open it in a spreadsheet, and save it as .xlsx or CSV") const;

 private:
  std::string name_;
  std::unique_ptr<void, int (*)(void*)> archive_;
};

}  // namespace hw::connect::files
