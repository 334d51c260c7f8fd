#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dbt/import/draft.hpp"
#include "dbt/import/import.hpp"

namespace hw::dbt {

class Importer {
 public:
  Importer(const Manifest& manifest, std::optional<std::filesystem::path> database);

  ImportedProject run();

 private:
  // import.cpp
  void choose_names();
  void draft_query(std::size_t node);
  void draft_model(std::size_t node);
  void inherit_blockers(std::size_t node);
  void write_model(std::size_t node);
  void add_remarks();
  [[nodiscard]] const Draft& table(std::size_t node) const { return drafts_[drafts_[node].same_as.value_or(node)]; }
  [[nodiscard]] std::string in_sql(const RelationName& name) const;
  [[nodiscard]] std::string query_of(std::size_t node) const;
  /// A free path for that name, in unconverted/ if the node is blocked.
  std::string add_file(const std::string& folder, const RelationName& name, const Draft& draft,
                       const std::string& extension);

  // tests.cpp
  void draft_test(std::size_t test);
  [[nodiscard]] std::optional<std::string> test_annotation(const Node& test) const;
  void write_test(std::size_t test);

  // settings.cpp
  void draft_seed(std::size_t seed);
  void write_settings();
  std::string seed_settings(std::size_t seed);
  std::string source_settings(std::size_t source);

  const Manifest& manifest_;
  std::optional<std::filesystem::path> database_;
  Resolver resolver_;
  std::set<std::string> keywords_;
  std::set<std::string> paths_;  ///< in lower case, since a file system may ignore it
  std::vector<Draft> drafts_;
  ImportedProject project_;
};

}  // namespace hw::dbt
