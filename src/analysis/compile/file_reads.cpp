#include "analysis/compile/file_reads.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "duck/lexer.hpp"

namespace hw::analysis {
namespace {

using duck::Token;
using duck::TokenKind;

bool is_reader(const Token& token) {
  static const auto kReaders = split(
      "read_csv read_csv_auto read_json read_json_auto read_ndjson read_ndjson_auto read_json_objects "
      "read_json_objects_auto read_ndjson_objects read_parquet parquet_scan read_xlsx read_text read_blob",
      ' ');
  return token.kind == TokenKind::Word && contains_name(kReaders, token.text);
}

bool is_data_file(const std::string& path) {
  static const auto kEndings = split("csv tsv json jsonl ndjson parquet xlsx gz zst", ' ');
  return path.find('.') != std::string::npos && contains_name(kEndings, path.substr(path.rfind('.') + 1));
}

/// The first argument, where it is one string or a list of them.
std::vector<std::string> literal_paths(const std::vector<Token>& tokens, std::size_t open, std::size_t close) {
  const bool is_list = tokens[open + 1].is("[");
  const std::size_t end = is_list ? duck::closing_bracket(tokens, open + 1) + 1 : open + 2;
  if (end > close || (end < close && !tokens[end].is(","))) return {};
  std::vector<std::string> paths;
  for (std::size_t i = open + 1; i < end; ++i) {
    if (tokens[i].kind == TokenKind::String) {
      paths.push_back(tokens[i].value());
    } else if (!tokens[i].is("[") && !tokens[i].is("]") && !tokens[i].is(",")) {
      return {};
    }
  }
  return paths;
}

}  // namespace

std::vector<FileCall> find_file_calls(std::string_view statement) {
  const auto tokens = duck::tokenize(statement);
  std::vector<FileCall> calls;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (i + 2 < tokens.size() && tokens[i + 1].is("(") && is_reader(token)) {
      const std::size_t close = duck::closing_bracket(tokens, i + 1);
      if (close == tokens.size()) break;
      const std::string call(statement.substr(token.offset, tokens[close].end() - token.offset));
      const auto paths = literal_paths(tokens, i + 1, close);
      calls.push_back({token.offset, {paths.empty() ? call : join(paths, ", "), call, paths}, lower(token.text)});
      i = close;
    } else if ((token.kind == TokenKind::String || token.kind == TokenKind::QuotedName) &&
               (tokens[i - 1].is("join") || (tokens[i - 1].is("from") && (i < 2 || !tokens[i - 2].is("distinct")))) &&
               is_data_file(token.value())) {
      const std::string path = token.value();
      const std::string file = path.substr(path.rfind('/') + 1);
      calls.push_back({token.offset, {path, std::string(token.text), {path}}, file.substr(0, file.find('.', 1))});
    }
  }
  return calls;
}

void load_reader_extensions(duck::Connection& connection, std::string_view statement) {
  const auto mentions = [&](std::string_view text) { return statement.find(text) != std::string_view::npos; };
  if (mentions("xlsx") || mentions("XLSX")) connection.load_extension("excel");
  if (mentions("'s3://") || mentions("'http://") || mentions("'https://")) connection.load_extension("httpfs");
}

}  // namespace hw::analysis
