#include "run/languages/bash/printed_csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/redact.hpp"
#include "base/text.hpp"
#include "connect/csv/records.hpp"
#include "run/languages/script.hpp"

namespace hw::run {
namespace {

namespace csv = connect::csv;

[[noreturn]] void refuse_printed_row(const project::Node& node, const csv::Record& record, const std::string& fault,
                                     const char* help) {
  Diagnostic problem =
      error(kWrongColumns, fmt::format("line {} of what {} printed {}", record.line, node.name.str(), fault),
            node.write.contract.value().spans.front(), help);
  problem.notes.push_back("that line is: " + csv::excerpt(redact(record.text)));
  throw Failure(std::move(problem));
}

Columns printed_columns(const project::Node& node, const csv::Record& header) {
  const project::Contract& contract = node.write.contract.value();
  std::vector<std::string> names;
  for (const auto& cell : header.cells) {
    names.emplace_back(cell.text.substr(cell.text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  }
  for (std::size_t i = 0; i < contract.columns.size(); ++i) {
    const std::string& name = contract.columns[i].name;
    if (contains_name(names, name)) continue;
    Diagnostic problem = error(kWrongColumns, fmt::format("the model printed no column `{}`", name),
                               contract.spans.at(i), "print the header first, and any other message with `>&2`");
    problem.notes.push_back("its first line is: " + csv::excerpt(redact(header.text)));
    throw Failure(std::move(problem));
  }
  Columns columns;
  for (const auto& name : names) {
    const Column* column = find_column(contract.columns, name);
    if (column == nullptr || find_column(columns, name) != nullptr) {
      refuse_printed_row(node, header,
                         fmt::format("has a column `{}` {}", csv::excerpt(redact(name)),
                                     column == nullptr ? "that its `@schema` lacks" : "twice"),
                         "print each column of `@schema` once, and no other");
    }
    columns.push_back(*column);
  }
  return columns;
}

void append_row(const csv::Record& record, std::string& text) {
  if (record.text.find('"') == std::string_view::npos) {
    text.append(record.text).append(",\n");
    return;
  }
  for (const auto& cell : record.cells) {
    if (cell.quoted) {
      text.append(1, '"').append(cell.raw).append(1, '"');
    } else {
      text += cell.text.find('"') == std::string_view::npos ? std::string(cell.text) : quote(cell.text, '"');
    }
    text += ',';
  }
  text += '\n';
}

}  // namespace

TextRows read_printed_csv(const project::Node& node, const std::filesystem::path& printed,
                          const std::filesystem::path& copy) {
  const csv::TextFile file{fmt::format("what {} printed", node.name.str()), printed};
  csv::RecordReader reader(file, {}, {});
  csv::Record record;
  if (!reader.next(record)) {
    throw Failure(kWrongColumns, fmt::format("{} printed nothing", node.name.str()), node.span,
                  "print CSV to standard output, with its header even where there are no rows");
  }
  TextRows rows{.file = copy, .columns = printed_columns(node, record)};
  csv::FileWriter writer(copy);
  constexpr std::size_t kBlock = std::size_t{1} << 18U;
  std::string block;
  while (reader.next(record)) {
    if (record.quoting != csv::Quoting::Regular) {
      refuse_printed_row(node, record, "has a stray quote",
                         "put the whole field in quotes, and double each one inside it");
    }
    // In a table of one column, an empty line is a NULL.
    if (record.text.empty() && rows.columns.size() > 1) continue;
    if (record.cells.size() != rows.columns.size()) {
      refuse_printed_row(node, record,
                         fmt::format("has {}, but the header has {}", count_of(std::ssize(record.cells), "field"),
                                     rows.columns.size()),
                         "put a value that holds a comma in double quotes, and print any other message with `>&2`");
    }
    const std::size_t before = block.size();
    append_row(record, block);
    rows.longest_line = std::max(rows.longest_line, block.size() - before);
    if (block.size() < kBlock) continue;
    writer.write(block);
    block.clear();
  }
  writer.write(block);
  writer.finish();
  std::filesystem::remove(printed);
  return rows;
}

}  // namespace hw::run
