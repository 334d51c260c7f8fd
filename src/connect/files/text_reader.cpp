#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "connect/csv/load.hpp"
#include "connect/files/cache.hpp"
#include "connect/files/reader.hpp"
#include "connect/files/workbook.hpp"
#include "duck/nested.hpp"

namespace hw::connect::files {
namespace {

csv::Earlier earlier_loads(const ReadRequest& request) {
  csv::Earlier earlier{request.stored.empty() ? request.earlier : request.stored};
  // Only text can have been inferred from no values at all.
  earlier.binds = [&request](const Column& column) {
    return !request.stored.empty() && (!request.types_follow || column.type.id != TypeId::Varchar ||
                                       request.may_have_row(duck::has_value(duck::values_of(column.name))));
  };
  const auto state = nlohmann::json::parse(request.state.value_or(""), nullptr, false);
  if (state.contains("notations")) state.at("notations").get_to(earlier.notations);
  return earlier;
}

/// Reads CSV files, and the sheets of workbooks as if they were.
class TextReader {
 public:
  TextReader(Input& input, bool of_workbooks)
      : input_(input),
        of_workbooks_(of_workbooks),
        settings_(csv::read_settings(input.request.options)),
        declared_{input.request.declared, !input.request.declared.empty()},
        earlier_(earlier_loads(input.request)),
        tables_(input.files.size()) {
    contents_.names.resize(input.files.size());
  }

  Contents read(Need need) {
    const auto known = earlier_.notations;
    if (!declared_.only) {
      read_inferred(need);
    } else if (need == Need::Rows) {
      read_declared();
    } else {
      read_headers(need);
    }
    input_.report(notes_);
    if (earlier_.notations != known) contents_.state = nlohmann::json{{"notations", earlier_.notations}}.dump();
    return std::move(contents_);
  }

 private:
  csv::Table find_table(const csv::TextFile& file) {
    if (file.is_sheet) return csv::find_table(file, settings_, declared_, notes_);
    return csv::find_table(csv::as_utf8(file, settings_.encoding, true, *input_.scratch), settings_, declared_, notes_);
  }

  /// The file's table, all of it in UTF-8.
  const csv::Table& table(std::size_t index) {
    auto& table = tables_[index];
    if (table) return *table;
    const csv::TextFile file = input_.local(input_.files[index]);
    const std::string sheet = input_.request.options.value("sheet", "");
    table = find_table(of_workbooks_ ? sheet_as_csv(file, sheet, settings_, *input_.scratch, notes_)
                                     : csv::unpacked(file, *input_.scratch));
    return *table;
  }

  csv::Profile profile(std::size_t index) {
    const Entry& file = input_.files[index];
    return CacheSlot(input_, file.path, {file}).get<csv::Profile>([&] {
      return csv::profile_of(table(index), settings_, declared_);
    });
  }

  void add(std::size_t index, const csv::Ready& ready) {
    contents_.add({duck::sql("read_csv"), ready.arguments, ready.values}, index, ready.path);
  }

  void load(std::size_t index, const csv::Readings& readings) {
    const csv::Load load{settings_, declared_, readings};
    const auto ready = csv::as_it_is(table(index), load);
    add(index, ready ? *ready : csv::standard_copy(table(index), load, *input_.scratch));
  }

  void read_inferred(Need need) {
    csv::Profile all;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const csv::Profile one = profile(i);
      for (const auto& column : one.columns) contents_.names[i].push_back(column.name);
      merge(all, one);
    }
    const auto readings = csv::choose_readings(all, settings_, {}, earlier_, notes_);
    contents_.columns = csv::columns_of(readings);
    for (std::size_t i = 0; need == Need::Rows && i < tables_.size(); ++i) load(i, readings);
  }

  void read_headers(Need need) {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      contents_.names[i] =
          of_workbooks_ || need == Need::Rows ? table(i).names : find_table(input_.start_of(input_.files[i])).names;
    }
    contents_.columns = contents_.present(declared_.columns);
  }

  void read_declared() {
    read_headers(Need::Rows);
    csv::Readings readings;
    for (const auto& column : contents_.columns) {
      readings.push_back({column, settings_.decimal_separator, settings_.date_formats});
    }
    std::vector<std::size_t> others;
    csv::Profile of_others;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (const auto ready = csv::as_it_is(table(i), {settings_, declared_, readings})) {
        add(i, *ready);
      } else {
        others.push_back(i);
        merge(of_others, profile(i));
      }
    }
    for (const auto& chosen : csv::choose_readings(of_others, settings_, declared_.columns, earlier_, notes_)) {
      for (auto& reading : readings) {
        if (iequals(reading.column.name, chosen.column.name)) reading = chosen;
      }
    }
    for (const std::size_t i : others) load(i, readings);
  }

  Input& input_;
  bool of_workbooks_;
  csv::Settings settings_;
  csv::Declared declared_;
  csv::Earlier earlier_;
  std::vector<std::optional<csv::Table>> tables_;
  Diagnostics notes_;
  Contents contents_;
};

}  // namespace

Contents read_csv(Input& input, Need need) { return TextReader(input, false).read(need); }

Contents read_workbooks(Input& input, Need need) { return TextReader(input, true).read(need); }

}  // namespace hw::connect::files
