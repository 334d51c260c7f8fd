#include "lsp/server.hpp"

#include <algorithm>
#include <set>

#include "base/install.hpp"
#include "base/text.hpp"
#include "lsp/disk_watch.hpp"
#include "lsp/features.hpp"
#include "lsp/previews.hpp"

namespace hw::lsp {
namespace {

using live::Message;
using live::RpcCode;
using live::RpcError;

constexpr std::chrono::milliseconds kTick{100};
/// Typing has paused for this long before sources, sinks and the lake are asked.
constexpr double kSecondsBeforeReview = 0.7;

constexpr const char* kCapabilities = R"({
  "textDocumentSync": {"openClose": true, "change": 2, "save": true},
  "completionProvider": {"triggerCharacters": [".", "@", "$"]},
  "hoverProvider": true,
  "definitionProvider": true,
  "referencesProvider": true,
  "renameProvider": {"prepareProvider": true},
  "codeActionProvider": {"codeActionKinds": ["quickfix", "refactor.rewrite", ""]},
  "codeLensProvider": {},
  "executeCommandProvider": {"commands": ["headwater.preview"]}
})";

/// Null where any step of the pointer is missing.
Json given(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  return json.contains(path) ? json.at(path) : Json();
}

bool lists(const Json& list, std::string_view word) {
  return list.is_array() && std::find(list.begin(), list.end(), Json(word)) != list.end();
}

class Server {
 public:
  explicit Server(const ServerOptions& options) : options_(options) {}

  bool run() {
    while (!peer_.has_ended() && !interrupted()) {
      // A burst of changes is analysed once.
      auto message = peer_.next({});
      if (!message) {
        refresh();
        if (workspace_ && workspace_->wants_review() && since_edit_.seconds() > kSecondsBeforeReview)
          workspace_->start_review();
        message = peer_.next(kTick);
      }
      if (message && message->method == "exit") break;
      if (message) message->id.is_null() ? take_notice(*message) : answer(*message);
    }
    return is_shut_down_;
  }

 private:
  struct Document {
    SourcePtr file;
    std::string uri;
    Json version;
  };

  void answer(const Message& request) {
    refresh();
    if (request.method == "workspace/executeCommand" && is_initialized_ && !is_shut_down_) return preview(request);
    peer_.answer(request, [&] { return result_of(request.method, request.params); });
  }

  Json result_of(const std::string& method, const Json& params) {
    if (is_shut_down_ || (is_initialized_ && method == "initialize"))
      throw RpcError(RpcCode::BadRequest, is_shut_down_ ? "the server is shut down" : "the server is initialized");
    if (method == "initialize") return initialize(params);
    if (!is_initialized_) throw RpcError(RpcCode::NotInitialized, "`initialize` comes first");
    is_shut_down_ = method == "shutdown";
    if (is_shut_down_) return nullptr;
    using Handler = Json (Server::*)(const View&, const SourcePtr&, const Json&);
    static const std::map<std::string, Handler> kHandlers = {
        {"textDocument/completion", &Server::on_completion}, {"textDocument/hover", &Server::on_hover},
        {"textDocument/definition", &Server::on_definition}, {"textDocument/references", &Server::on_references},
        {"textDocument/prepareRename", &Server::on_prepare}, {"textDocument/rename", &Server::on_rename},
        {"textDocument/codeAction", &Server::on_actions},    {"textDocument/codeLens", &Server::on_lenses}};
    const auto handler = kHandlers.find(method);
    if (handler == kHandlers.end()) throw RpcError(RpcCode::NoSuchMethod, "there is no method " + method);
    if (method == "textDocument/rename") look_at_disk();
    const SourcePtr file = file_at(params.at("textDocument").at("uri").get<std::string>());
    return file ? (this->*handler->second)(view(), file, params) : Json();
  }

  Json initialize(const Json& params) {
    client_ = params.value("capabilities", Json::object());
    is_initialized_ = true;
    Json capabilities = Json::parse(kCapabilities);
    const Json offered = given(client_, "/general/positionEncodings");
    const std::map<Json, Units> known = {{"utf-8", Units::Utf8}, {"utf-16", Units::Utf16}, {"utf-32", Units::Utf32}};
    const auto chosen =
        std::find_if(offered.begin(), offered.end(), [&](const Json& name) { return known.contains(name); });
    capabilities["positionEncoding"] = chosen != offered.end() ? *chosen : Json("utf-16");
    positions_.units = known.at(capabilities["positionEncoding"]);
    for (const char* pointer : {"/rootUri", "/workspaceFolders/0/uri"}) {
      if (const Json uri = given(params, pointer); uri.is_string()) folder_uri_ = uri.get<std::string>();
    }
    return {{"capabilities", capabilities}, {"serverInfo", {{"name", "headwater"}, {"version", program_version()}}}};
  }

  /// Where the editor's folder is above the project, the first file that is opened in the project finds it.
  void open_project(const std::string& uri, const std::filesystem::path& folder) {
    try {
      const std::filesystem::path root = options_.enter_project(folder);
      positions_.set_root(root);
      positions_.path(uri);
      workspace_.emplace(root, options_.load, options_.offline, [this] { peer_.wake(); });
      watch_.emplace(root, [this] { peer_.wake(); });
    } catch (const std::exception& failure) {
      peer_.notify("window/logMessage", {{"type", 2}, {"message", live::failure_text(failure)}});
    }
  }

  void take_notice(const Message& notice) {
    if (!is_initialized_ || is_shut_down_) return;
    try {
      if (notice.method == "initialized") {
        start();
      } else if (notice.method == "workspace/didChangeWatchedFiles") {
        const auto is_open = [&](const Json& change) {
          return documents_.contains(positions_.path(change.at("uri").get<std::string>()).value_or(""));
        };
        if (!std::ranges::all_of(notice.params.at("changes"), is_open)) look_at_disk();
      } else if (notice.method.starts_with("textDocument/did")) {
        follow_document(notice.method, notice.params);
      }
    } catch (const std::exception& failure) {
      peer_.notify("window/logMessage", {{"type", 1}, {"message", notice.method + ": " + live::failure_text(failure)}});
    }
  }

  void start() {
    if (!workspace_) open_project(folder_uri_, file_of_uri(folder_uri_).value_or(std::filesystem::current_path()));
    if (given(client_, "/workspace/didChangeWatchedFiles/dynamicRegistration") != true) return;
    peer_.ask("client/registerCapability", Json::parse(R"({"registrations": [{
      "id": "files", "method": "workspace/didChangeWatchedFiles",
      "registerOptions": {"watchers": [{"globPattern": "**/*.{sql,yml,yaml,csv,py}"}]}}]})"));
  }

  void follow_document(const std::string& method, const Json& params) {
    const Json& document = params.at("textDocument");
    const auto uri = document.at("uri").get<std::string>();
    if (const auto file = file_of_uri(uri); file && !workspace_) open_project(uri, file->parent_path());
    const auto path = positions_.path(uri);
    if (!path || !workspace_) return;
    if (method == "textDocument/didClose") {
      documents_.erase(*path);
      return workspace_->close(*path);
    }
    std::string text;
    if (method == "textDocument/didOpen") {
      text = document.at("text").get<std::string>();
    } else if (method == "textDocument/didChange") {
      text = changed_text(documents_.at(*path).file->text, params.at("contentChanges"));
    } else {
      return;
    }
    documents_[*path] = {make_source(*path, text), uri, document.value("version", Json())};
    if (live::is_project_file(workspace_->root(), *path)) unpublished_.insert(*path);
    workspace_->edit(*path, std::move(text));
    since_edit_ = {};
  }

  [[nodiscard]] std::string changed_text(std::string text, const Json& changes) const {
    for (const Json& change : changes) {
      const Json range = change.value("range", Json());
      const std::size_t start = range.is_null() ? 0 : positions_.offset(text, range.at("start"));
      const std::size_t end = range.is_null() ? text.size() : positions_.offset(text, range.at("end"));
      text.replace(start, std::max(start, end) - start, change.at("text").get<std::string>());
    }
    return text;
  }

  /// An edit is always analysed to its end, whichever request is cancelled meanwhile.
  void look_at_disk() {
    const CancellationScope scope(process_);
    if (workspace_) workspace_->see_disk(live::stamp_files(workspace_->root()));
    refresh();
  }

  void refresh() {
    if (!workspace_ || !watch_ || is_shut_down_) return;
    if (auto stamps = watch_->take()) workspace_->see_disk(std::move(*stamps));
    if (workspace_->update() || !unpublished_.empty()) publish(*workspace_);
  }

  /// Each file whose diagnostics have changed, and each that was edited, so that the client learns it is sound.
  void publish(const live::Workspace& workspace) {
    std::map<std::string, Json> found;
    for (Diagnostic& diagnostic : workspace.diagnostics()) {
      if (!diagnostic.span.file) {
        const bool is_ours = std::filesystem::exists(workspace.root() / "headwater.yml");
        diagnostic.span = {make_source(is_ours ? "headwater.yml" : "dbt_project.yml", "")};
      }
      found[diagnostic.span.file->path].push_back(diagnostic_json(positions_, diagnostic));
    }
    for (const auto& [path, list] : found) {
      if (!published_.contains(path) || published_[path] != list) unpublished_.insert(path);
    }
    for (const auto& entry : published_) {
      if (!found.contains(entry.first)) unpublished_.insert(entry.first);
    }
    published_ = std::move(found);
    for (const std::string& path : std::exchange(unpublished_, {})) {
      Json params = identifier(path);
      if (params["version"].is_null()) params.erase("version");
      params["diagnostics"] = published_.contains(path) ? published_[path] : Json::array();
      peer_.notify("textDocument/publishDiagnostics", std::move(params));
    }
  }

  [[nodiscard]] Json identifier(const std::string& path) const {
    const auto open = documents_.find(path);
    if (open == documents_.end()) return {{"uri", positions_.uri(path)}, {"version", nullptr}};
    return {{"uri", open->second.uri}, {"version", open->second.version}};
  }

  /// Null unless it is a file of a project that has been read.
  SourcePtr file_at(const std::string& uri) {
    const auto path = positions_.path(uri);
    if (!path || !workspace_ || workspace_->project() == nullptr || !live::is_project_file(workspace_->root(), *path))
      return nullptr;
    const auto open = documents_.find(*path);
    return open != documents_.end() ? open->second.file : workspace_->project()->files->read(*path);
  }

  View view() {
    if (!workspace_ || workspace_->project() == nullptr) throw RpcError(RpcCode::Failed, "no project is open");
    return {*workspace_, *workspace_->project(), workspace_->checked().analysis, positions_};
  }

  [[nodiscard]] Place place_of(const SourcePtr& file, const Json& params) const {
    return {file, positions_.offset(file->text, params.at("position"))};
  }

  Json on_completion(const View& view, const SourcePtr& file, const Json& params) {
    return complete(view, place_of(file, params));
  }

  Json on_hover(const View& view, const SourcePtr& file, const Json& params) {
    Json found = hover(view, place_of(file, params));
    const Json formats = given(client_, "/textDocument/hover/contentFormat");
    if (!found.is_null() && formats.is_array() && !lists(formats, "markdown")) found["contents"]["kind"] = "plaintext";
    return found;
  }

  Json on_definition(const View& view, const SourcePtr& file, const Json& params) {
    const auto symbol = symbol_at(view, place_of(file, params));
    const auto span = symbol ? definition_of(view, *symbol) : std::nullopt;
    return span ? positions_.location(*span) : Json();
  }

  Json on_references(const View& view, const SourcePtr& file, const Json& params) {
    const auto symbol = symbol_at(view, place_of(file, params));
    if (!symbol) return nullptr;
    std::map<std::pair<std::string, std::size_t>, Span> spans;
    for (const Occurrence& found : occurrences_of(view, *symbol))
      spans[{found.span.file->path, found.span.offset}] = found.span;
    if (const auto definition = definition_of(view, *symbol)) {
      spans[{definition->file->path, definition->offset}] = *definition;
      if (given(params, "/context/includeDeclaration") != true)
        spans.erase({definition->file->path, definition->offset});
    }
    Json locations = Json::array();
    for (const auto& entry : spans) locations.push_back(positions_.location(entry.second));
    return locations;
  }

  Json on_prepare(const View& view, const SourcePtr& file, const Json& params) {
    const auto symbol = symbol_at(view, place_of(file, params));
    if (!symbol || symbol->kind == Symbol::Kind::Macro) return nullptr;
    const bool is_table = symbol->kind == Symbol::Kind::Table;
    return {{"range", positions_.range(symbol->at)},
            {"placeholder", is_table ? view.project.nodes[symbol->node].name.str() : dotted_part(symbol->name)}};
  }

  Json on_rename(const View& view, const SourcePtr& file, const Json& params) {
    const auto symbol = symbol_at(view, place_of(file, params));
    if (!symbol) throw RpcError(RpcCode::Failed, "there is no column or model here to rename");
    const bool moves = lists(given(client_, "/workspace/workspaceEdit/resourceOperations"), "rename");
    const bool takes_documents = moves || given(client_, "/workspace/workspaceEdit/documentChanges") == true;
    const Renaming renaming = rename(view, *symbol, params.at("newName").get<std::string>(), moves);
    Json by_uri = Json::object();
    Json in_order = Json::array();
    for (const auto& [path, changed] : renaming.files) {
      Json edits = Json::array();
      for (const auto& [offset, edit] : changed.edits)
        edits.push_back(positions_.edit({changed.source, offset, edit.length}, edit.text));
      if (edits.empty()) continue;
      by_uri[identifier(path)["uri"].get<std::string>()] = edits;
      in_order.push_back({{"textDocument", identifier(path)}, {"edits", std::move(edits)}});
    }
    if (const auto& move = renaming.move)
      in_order.push_back(
          {{"kind", "rename"}, {"oldUri", identifier(move->first)["uri"]}, {"newUri", positions_.uri(move->second)}});
    return takes_documents ? Json{{"documentChanges", in_order}} : Json{{"changes", by_uri}};
  }

  Json on_actions(const View& view, const SourcePtr& file, const Json& params) {
    const std::size_t start = positions_.offset(file->text, params.at("range").at("start"));
    const std::size_t end = positions_.offset(file->text, params.at("range").at("end"));
    const Json only = given(params, "/context/only");
    Json actions = Json::array();
    for (Json& action : code_actions(view, {file, start, std::max(start, end) - start})) {
      const auto is_asked = [&](const Json& kind) {
        return action.value("kind", "").starts_with(kind.get<std::string>());
      };
      if (only.empty() || std::ranges::any_of(only, is_asked)) actions.push_back(std::move(action));
    }
    return actions;
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is one of the handlers
  Json on_lenses(const View& view, const SourcePtr& file, const Json& /*params*/) { return code_lenses(view, file); }

  void preview(const Message& request) {
    try {
      if (request.params.at("command") != kPreviewCommand)
        throw RpcError(RpcCode::BadParameters, "there is no such command");
      const Json& arguments = request.params.at("arguments");
      const SourcePtr file = file_at(arguments.at(0).get<std::string>());
      if (!file) throw RpcError(RpcCode::Failed, "that file is not part of the project");
      const View seen = view();
      previews_.start(request, seen.project,
                      preview_script(seen, file, arguments.size() > 1 ? arguments.at(1).get<std::string>() : "",
                                     arguments.size() > 2 ? arguments.at(2).get<std::size_t>() : 0),
                      given(client_, "/window/showDocument/support") == true);
    } catch (const std::exception&) {
      peer_.answer(request, [failure = std::current_exception()]() -> Json { std::rethrow_exception(failure); });
    }
  }

  const ServerOptions& options_;
  Cancellation process_ = Cancellation::current();
  live::Peer peer_{{true, "$/cancelRequest", "id", true}};
  Json client_;  ///< its capabilities
  std::string folder_uri_;
  Positions positions_;
  bool is_initialized_ = false;
  bool is_shut_down_ = false;
  std::map<std::string, Document> documents_;
  std::map<std::string, Json> published_;
  std::set<std::string> unpublished_;
  Stopwatch since_edit_;
  std::optional<live::Workspace> workspace_;
  std::optional<DiskWatch> watch_;
  Previews previews_{peer_};
};

}  // namespace

bool serve(const ServerOptions& options) { return Server(options).run(); }

}  // namespace hw::lsp
