#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>
#include <tuple>
#include <utility>

#include "analysis/analyser.hpp"
#include "analysis/graph.hpp"
#include "live/check.hpp"
#include "live/drafts.hpp"
#include "live/graph_documents.hpp"
#include "project/files.hpp"
#include "report/diagnostics.hpp"

namespace hw::live {
namespace {

using analysis::Analyser;
using analysis::Analysis;
using analysis::NodeState;
using project::NodeId;
using report::Json;

const Code kDraftRenames{"HW0923", "a draft changes its model's name",
                         "A draft stands in for one saved model, so its `@name` must be that model's. Save the file "
                         "to see what a new name does."};

const Code kDraftWaits{"HW0924", "a draft reads a table whose columns are not known",
                       "A draft is bound against the columns of the saved project. A table has none while it has "
                       "errors, or where they depend on its data."};

std::size_t resident_bytes() {
  std::size_t total = 0;
  std::size_t resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

/// Ends the process if it passes `limit` while this lives. An address-space limit would not do, since allocators
/// reserve far more than they use.
class MemoryWatch {
 public:
  explicit MemoryWatch(std::size_t limit)
      : thread_([limit](const std::stop_token& stop) {
          for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
            if (resident_bytes() > limit) _exit(kOutOfMemoryStatus);
          }
        }) {}

 private:
  std::jthread thread_;
};

Diagnostics new_errors(const Diagnostics& before, Diagnostics after) {
  std::erase_if(after, [&](const Diagnostic& found) {
    const auto same = [&](const Diagnostic& old) { return old.code == found.code && old.message == found.message; };
    return found.severity != Severity::Error || std::ranges::any_of(before, same);
  });
  return after;
}

Json unbound_draft(Diagnostics diagnostics) {
  sort_diagnostics(diagnostics);
  Json json = report::document();
  json["bound"] = false;
  json["diagnostics"] = report::diagnostics_json(diagnostics);
  for (const char* list : {"breaks", "may_break", "relations", "nodes"}) json[list] = Json::array();
  return json;
}

/// One draft's project and analysis, held against those that are saved.
class Draft {
 public:
  Draft(const project::Project& project, const Analysis& analysis, const Analysis& saved)
      : project_(project), analysis_(analysis), saved_(saved) {
    for (const auto& node : saved.nodes) before_[node.id] = &node;
  }

  [[nodiscard]] Json describe(NodeId id, Diagnostics diagnostics) const {
    const analysis::NodeAnalysis& analysed = analysis_.nodes[id];
    append(diagnostics, analysed.diagnostics);
    const bool bound = analysed.binding != nullptr || (analysed.state == NodeState::Bound && !analysed.has_errors);
    // A cycle is reported once, on any one of its models.
    if (!bound && diagnostics.empty()) diagnostics = new_errors(saved_.diagnostics, analysis_.diagnostics);
    if (!bound && diagnostics.empty()) diagnostics.push_back(unchecked(id));
    Json json = unbound_draft(std::move(diagnostics));
    if (!bound) return json;
    json["bound"] = true;
    json["breaks"] = breaks(id);
    json["may_break"] = may_break(id);
    const auto graph = analysis::build_graph_from(project_, analysis_, id, analysis::Direction::Downstream);
    const lineage::GraphIndex index(graph);
    for (const lineage::Relation& relation : graph.relations) {
      if (relation.name != project_.nodes[id].name.str() && !differs(relation)) continue;
      json["nodes"].push_back(node_json(relation));
      json["relations"].push_back(detail_json(index, relation));
    }
    return json;
  }

 private:
  [[nodiscard]] const analysis::NodeAnalysis& saved(NodeId id) const {
    const auto found = before_.find(analysis_.nodes[id].id);
    return found != before_.end() ? *found->second : analysis_.nodes[id];
  }

  [[nodiscard]] Json breaks(NodeId drafted) const {
    Json broken = Json::array();
    Json blocked = Json::array();
    for (const NodeId id : analysis_.order) {
      if (id == drafted) continue;
      const auto& [before, after] = std::tie(saved(id), analysis_.nodes[id]);
      const Diagnostics errors = new_errors(before.diagnostics, after.diagnostics);
      if (errors.empty() && (after.state != NodeState::Blocked || before.state == NodeState::Blocked)) continue;
      (errors.empty() ? blocked : broken)
          .push_back({{"name", project_.nodes[id].name.str()}, {"diagnostics", report::diagnostics_json(errors)}});
    }
    broken.insert(broken.end(), blocked.begin(), blocked.end());
    return broken;
  }

  /// Those of a node's saved columns that the draft removes or gives another type.
  [[nodiscard]] std::vector<std::string> lost_columns(NodeId id) const {
    std::vector<std::string> lost;
    if (analysis_.nodes[id].state != NodeState::Bound) return lost;
    for (const Column& column : saved(id).columns) {
      const Column* kept = find_column(analysis_.nodes[id].columns, column.name);
      if (kept == nullptr || kept->type != column.type)
        lost.push_back(project_.nodes[id].name.str() + "." + column.name);
    }
    return lost;
  }

  /// The readers of such a column that binding cannot hold against it.
  [[nodiscard]] Json may_break(NodeId drafted) const {
    Json readers = Json::array();
    for (const NodeId id : analysis_.order) {
      const auto reason = id == drafted ? std::nullopt : why_opaque(project_.nodes[id], saved(id));
      if (!reason) continue;
      std::vector<std::string> lost;
      for (const NodeId input : analysis_.nodes[id].inputs)
        std::ranges::copy(lost_columns(input), std::back_inserter(lost));
      if (!lost.empty())
        readers.push_back({{"name", project_.nodes[id].name.str()}, {"reason", *reason}, {"columns", lost}});
    }
    return readers;
  }

  /// A binding that is reused is the same object.
  [[nodiscard]] bool differs(const lineage::Relation& relation) const {
    const auto name = parse_relation_name(relation.name);
    const auto id = name ? analysis::find_builder(project_, *name) : std::nullopt;
    if (!id) return false;
    const auto& [before, after] = std::tie(saved(*id), analysis_.nodes[*id]);
    return before.binding != after.binding || before.state != after.state || !same_shape(before.columns, after.columns);
  }

  [[nodiscard]] Diagnostic unchecked(NodeId id) const {
    return note(kDraftWaits, "the draft cannot be checked, because the columns of a table that it reads are not known",
                project_.nodes[id].span, "mend that table's errors, or give it an `@schema`");
  }

  const project::Project& project_;
  const Analysis& analysis_;
  const Analysis& saved_;
  std::map<analysis::StableId, const analysis::NodeAnalysis*> before_;
};

class Drafts {
 public:
  explicit Drafts(project::Project project)
      : project_(std::move(project)), stored_(read_stored_tables(project_, false).state) {
    // Under the same rules as a draft, so that only the draft makes a difference.
    saved_ = Analyser(analysis::analyse(project_, options_), Analyser::Mode::Sandboxed).analyse(project_, options_);
  }

  [[nodiscard]] Json answer(const std::string& model, std::string sql) const {
    const RelationName name = parse_relation_name(model).value();
    const auto saved = project_.find(name);
    const std::string path =
        saved ? project_.nodes[*saved].span.file->path : "models/" + name.schema + "/" + name.table + ".sql";
    const auto buffers = std::make_shared<project::BufferedFiles>(project_.files);
    buffers->put(path, std::move(sql));
    project::Project drafted = project_;
    drafted.files = buffers;
    project::reload_file(drafted, path);

    const auto id = drafted.find(name);
    if (!id || drafted.nodes[*id].span.file->path != path) {
      return unbound_draft(
          {error(kDraftRenames, "a draft cannot rename its model", {buffers->read(path)}, "keep the saved name")});
    }
    Diagnostics diagnostics = new_errors(project_.diagnostics, drafted.diagnostics);
    std::ranges::copy_if(drafted.diagnostics, std::back_inserter(diagnostics),
                         [&](const Diagnostic& d) { return d.span.file && d.span.file->path == path; });
    const Analysis analysis = Analyser(saved_, Analyser::Mode::Sandboxed).analyse(drafted, options_);
    return Draft(drafted, analysis, saved_).describe(*id, std::move(diagnostics));
  }

 private:
  project::Project project_;
  std::shared_ptr<const lake::LakeState> stored_;
  analysis::AnalysisOptions options_{.lake = stored_.get()};
  Analysis saved_;
};

}  // namespace

void bind_drafts(project::Project project) {
  const Drafts drafts(std::move(project));
  const std::size_t memory_limit = resident_bytes() + (kDraftMegabytes << 20U);
  report::print("ready\n");
  for (std::string line; std::getline(std::cin, line);) {
    const MemoryWatch watch(memory_limit);
    const Json request = Json::parse(line);
    std::cout << report::to_text(drafts.answer(request.at("model"), request.at("sql")), false) << std::flush;
  }
}

}  // namespace hw::live
