#include "dbt/import/jinja.hpp"
#include "dbt/sql/dialect.hpp"
#include "fuzz.hpp"
#include "project/dbt/plain.hpp"

namespace {

void check_places(const hw::MappedText& text, std::size_t file_size) {
  for (std::size_t at = 0; at <= text.text().size(); at += 1 + at / 16)
    hw::require(text.file_offset(at) <= file_size && text.file_end(at) <= file_size, "a byte leads back to its file");
}

}  // namespace

/// A dbt model, as a template and as each warehouse's SQL.
void hw::fuzz(const std::string& bytes) {
  static const project::dbt::TableNames kNames(project::dbt::Json::parse(R"({
    "databases": ["db"], "schemas": ["main"], "moved": [[["db", "main", "b"], ["other", "b"]]],
    "references": {"ref a": ["db.main.a", ["main", "a"]], "source s t": ["db.s.t", ["s", "t"]]}})"));
  const SourcePtr file = as_source("models/a.sql", bytes);
  const std::string& text = file->text;
  if (const auto model = project::dbt::render_plain(file, kNames)) check_places(model->text, text.size());
  for (const auto& piece : dbt::split_jinja(text)) require(piece.text.size() <= text.size(), "a piece is a part");
  require(dbt::count_in_jinja(text, "this") <= text.size() / 4, "a word is counted once");

  for (const char* adapter : {"snowflake", "bigquery", "databricks", "postgres"}) {
    const dbt::Warehouse warehouse = dbt::warehouse_of(adapter);
    const MappedText quoted = MappedText(file).edited(dbt::quote_edits(text, warehouse));
    check_places(quoted.edited(dbt::word_edits(quoted.text(), warehouse)), text.size());
    require(dbt::without_ephemeral_ctes(text, warehouse).size() == text.size(), "the rest keeps its place");
  }
}
