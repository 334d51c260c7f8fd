#include "lake/location.hpp"

#include <fmt/core.h>

#include <cctype>

#include "base/redact.hpp"
#include "connect/registry.hpp"
#include "lake/lake.hpp"

namespace hw::lake {
namespace {

namespace fs = std::filesystem;

const Code kLocation{
    "HW0401", "a target's lake is not fully described",
    "`catalog:` is a SQLite file or a postgres:// URL, and `data:` is a folder, or a path under a `files` "
    "connection. A PostgreSQL catalog needs `data:`, since every machine must find the same files. A "
    "target with neither has a lake of its own in lake/targets/NAME."};

fs::path own_folder(const project::Project& project) {
  const std::string& target = project.settings.target.name;
  return target.empty() ? project.root / "lake" : project.root / "lake/targets" / target;
}

bool is_postgres(std::string_view text) { return text.starts_with("postgres://") || text.starts_with("postgresql://"); }

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdefABCDEF";
  std::string encoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '%' && i + 2 < text.size() && kHex.find(text[i + 1]) != std::string_view::npos &&
                           kHex.find(text[i + 2]) != std::string_view::npos;
    const auto byte = static_cast<unsigned char>(text[i]);
    encoded += is_escape || std::isalnum(byte) != 0 ? std::string(1, text[i]) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

/// Of what `percent_encoded` gives.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1) {
    decoded += text[i] == '%' ? static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16)) : text[i];
  }
  return decoded;
}

/// A password from the environment arrives as it is, and may hold `@`, `/` or a quote.
std::string with_safe_password(const std::string& url) {
  const std::size_t colon = url.find(':', url.find("://") + 3);
  const std::size_t at = url.rfind('@');
  if (at == std::string::npos || colon > at) return url;
  const std::string password = url.substr(colon + 1, at - colon - 1);
  const std::string encoded = percent_encoded(password);
  register_secret(password);
  register_secret(encoded);
  register_secret(percent_decoded(encoded));
  return url.substr(0, colon + 1) + encoded + url.substr(at);
}

}  // namespace

Catalog catalog_of(const project::Project& project) {
  const auto& written = project.settings.target.catalog;
  if (!written) return own_folder(project) / "catalog.sqlite";
  const std::string text = project::expand_environment(*written);
  if (is_postgres(text)) return PostgresCatalog{with_safe_password(text)};
  if (text.empty() || text.find("://") != std::string::npos || text.find('=') != std::string::npos) {
    throw Failure(kLocation, "this catalog is neither a file nor a PostgreSQL URL", written->span,
                  "write postgres://USER:PASSWORD@HOST/DATABASE, or the path of a SQLite file");
  }
  return (project.root / (text.starts_with("sqlite:") ? text.substr(7) : text)).lexically_normal();
}

bool is_remote(const project::Project& project) {
  const project::Target& target = project.settings.target;
  return (target.catalog && (is_postgres(target.catalog->text) || target.catalog->text.starts_with("${"))) ||
         (target.data && target.data->connection);
}

bool is_same_lake(const project::Project& a, const project::Project& b) { return catalog_of(a) == catalog_of(b); }

std::string open_data_path(duck::Connection& duck, const project::Project& project, const Catalog& catalog) {
  const project::Target& target = project.settings.target;
  if (!target.data) {
    if (!target.catalog) return own_folder(project) / "data/";
    if (const auto* file = std::get_if<fs::path>(&catalog)) return file->string() + ".files/";
    throw Failure(kLocation, fmt::format("target `{}` does not say where its data files go", target.name),
                  target.catalog->span, "add `data: FOLDER`, or `data: {connection: NAME, path: PATH}`");
  }
  const std::string path = project::expand_environment(target.data->path);
  if (path.find("://") != std::string::npos) {
    throw Failure(kLocation, "a URL needs a connection that holds its credentials", target.data->path.span,
                  "write `data: {connection: NAME, path: PATH}`, with a `files` connection");
  }
  fs::path location = (project.root / path).lexically_normal();
  if (const auto& name = target.data->connection) {
    location = connect::open_storage(duck, project, connect::find_connection(project, name->value, name->span));
    location /= fs::path(path).lexically_normal().relative_path();
  }
  if (location.filename() == ".") location = location.parent_path();
  return location / "";
}

}  // namespace hw::lake
