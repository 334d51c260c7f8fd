#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "connect/files/old_names.hpp"
#include "connect/files/selection.hpp"
#include "connect/files/sink.hpp"
#include "connect/files/source.hpp"
#include "connect/registry.hpp"

namespace hw::connect {
namespace {

const Code kNotFiles{"HW0530", "a target's data is not under a files connection",
                     "`data:` is a folder, or a `path` under a `connection` whose connector is `files`."};

class FilesConnector : public Connector {
 public:
  explicit FilesConnector(const Options& options) : storage_(options) {}

  Columns describe(duck::Connection& duck, const ReadRequest& request) override {
    return scan(duck, request, files::Need::Columns).columns;
  }

  Scan read(duck::Connection& duck, const ReadRequest& request) override {
    return scan(duck, request, files::Need::Rows);
  }

  std::optional<Hash> version(duck::Connection& duck, const ReadRequest& request) override {
    const ReadRequest wider = files::with_old_names(request);
    files::Input input(duck, storage_, wider);
    std::optional<Hash> version;
    explaining_failures(storage_, [&] { version = version_of(input, select_files(input)); });
    return version;
  }

  /// Files take any columns. Only a merge depends on what is there.
  std::optional<Columns> describe_destination(duck::Connection& duck, const project::SinkSpec& sink,
                                              const Columns& offered) override {
    const files::Destination destination(sink);
    bool exists = false;
    if (sink.mode == project::SinkMode::Merge) {
      connected(duck, [&] { exists = !delivered_files(duck, storage_, destination).empty(); });
    }
    return exists ? std::optional(offered) : std::nullopt;
  }

  void write(duck::Connection& duck, const WriteRequest& request) override {
    connected(duck, [&] { deliver(duck, storage_, request); });
  }

  std::optional<std::vector<std::string>> appended_keys(duck::Connection& duck,
                                                        const project::SinkSpec& sink) override {
    std::set<std::string> keys;
    connected(duck, [&] {
      for (const auto& path : delivered_files(duck, storage_, files::Destination(sink)))
        keys.insert(files::part_id_in(path));
    });
    return std::vector(keys.begin(), keys.end());
  }

  void drop(duck::Connection& duck, const std::string& entity) override {
    const files::Destination destination({.entity = entity.substr(0, entity.find("/{")) + "/"});
    connected(duck, [&] { storage_.remove_folder(duck, destination.folder()); });
  }

 private:
  void connected(duck::Connection& duck, const std::function<void()>& work) const {
    storage_.connect(duck);
    explaining_failures(storage_, work);
  }

  Scan scan(duck::Connection& duck, const ReadRequest& request, files::Need need) const {
    const ReadRequest wider = files::with_old_names(request);
    files::Input input(duck, storage_, wider);
    Scan scan;
    explaining_failures(storage_, [&] { scan = read_source(input, need); });
    return scan;
  }

  files::Storage storage_;
};

}  // namespace

ConnectorType files_connector() {
  using project::SinkMode;
  return {{.name = "files",
           .connection_options = files::Storage::option_specs(),
           .source_options = files::source_option_specs(),
           .entity_option = "path",
           .capabilities = {.source = true,
                            .cursor = true,
                            .modes = {SinkMode::Replace, SinkMode::Append, SinkMode::Merge},
                            .partitioning = true,
                            .calendar_paths = true,
                            .exactly_once = true,
                            .formats = files::format_names(),
                            .has_tables = true}},
          [](const Options& options) { return std::make_unique<FilesConnector>(options); }};
}

std::string open_storage(duck::Connection& duck, const project::Project& project,
                         const project::ConnectionSpec& connection) {
  if (connection.connector.value != "files") {
    throw Failure(kNotFiles,
                  fmt::format("`{}` is a {} connection, which cannot hold a lake's files", connection.name.value,
                              connection.connector.value),
                  connection.connector.span, "name a connection with `connector: files`");
  }
  try {
    const files::Storage storage(resolve_options(connection.options, files::Storage::option_specs(), project.root));
    storage.claim(duck);
    return storage.root();
  } catch (Failure& failure) {
    if (!failure.diagnostic.span.file) failure.diagnostic.span = connection.name.span;
    throw;
  }
}

}  // namespace hw::connect
