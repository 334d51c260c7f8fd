#include "project/files.hpp"

#include "project/fixture.hpp"

namespace hw::project {
namespace {

std::string node_names(const Project& project) {
  std::string names;
  for (const Node& one : project.nodes) names += one.name.str() + " ";
  return names;
}

TEST(Buffers, StandInFrontOfTheDiskUntilTheyAreDiscarded) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "headwater.yml", "name: test");
  write_file(folder.path() / "models/a.sql", "select 1");
  write_file(folder.path() / "models/c.sql", "select 3");
  const auto buffers = std::make_shared<BufferedFiles>(std::make_shared<DiskFiles>(folder.path()));
  Project project = load_project(buffers);
  const SourcePtr untouched = node(project, "c").span.file;
  const auto edit = [&](const std::string& path, const char* text) {
    text != nullptr ? buffers->put(path, text) : buffers->discard(path);
    reload_file(project, path);
  };

  edit("models/a.sql", "-- @tag new\nselect 10");
  EXPECT_EQ(node(project, "a").tags, Names{"new"});
  EXPECT_EQ(std::get<SqlModel>(node(project, "a").body).text.text(), "-- @tag new\nselect 10");
  EXPECT_EQ(node(project, "c").span.file, untouched) << "an edit inside a model reads no other file";

  edit("models/a.sql", "-- @nothing\nselect 10");
  EXPECT_EQ(project.diagnostics.size(), 1U);
  edit("models/a.sql", "-- @name main.z\nselect 10");
  EXPECT_TRUE(project.diagnostics.empty());
  edit("models/b.sql", "select 2");
  edit("models/.hidden/d.sql", "select 4");
  edit("models/notes.txt", "");
  EXPECT_EQ(node_names(project), "main.b main.c main.z ");

  edit("models/a.sql", nullptr);
  edit("models/b.sql", nullptr);
  EXPECT_EQ(node_names(project), "main.a main.c ");
  EXPECT_EQ(read_file(folder.path() / "models/a.sql"), "select 1");
}

}  // namespace
}  // namespace hw::project
