"""A help is a step that works, and that loses nothing."""

import re
import shlex

FILES = "name: t\ntargets:\n  prod: {}\nconnections:\n  disk: {connector: files, root: data}\n"


def test_a_command_in_a_help_runs_as_it_is_shown_and_on_the_same_target(project):
    model = "-- @materialize {}\nselect 1 as id"
    project.write({"headwater.yml": FILES, "models/it's new.sql": model.format("append key=id")}).run(
        "--target", "prod"
    )
    (error,) = project.write({"models/it's new.sql": model.format("merge key=id")}).errors("--target", "prod")
    project.cli(*shlex.split(re.search("`headwater ([^`]*)`", error["help"])[1]))
    assert project.json("check", "--target", "prod")["diagnostics"] == []


def test_no_help_discards_the_only_copy_or_edits_a_query_that_is_not_there(project):
    def write(source, key):
        return project.write(
            {
                "headwater.yml": f"{FILES}sources:\n"
                f"  raw.s: {{connection: disk, path: '*.csv', load: new_files, {source}}}",
                "models/history.sql": f"-- @materialize scd2 key={key}\nselect 1 as a, 2 as b",
                "models/notes.sql": f"-- @materialize scd2 key=x\n-- @on_logic_change fail\nselect '{key}' as x",
            }
        )

    write("materialize: append", "a").write({"data/1.csv": "id,seen\n1,soon\n"}).run()
    errors = write("materialize: scd2 key=id time=seen", "b").errors()
    assert {error["code"] for error in errors} == {"HW0113", "HW0116", "HW0117"}
    advice = " ".join(text for error in errors for text in (error["help"], *error["notes"]))
    assert "--full-refresh" not in advice and "query" not in advice
    assert "`columns:`" in advice and "@on_logic_change forward" in advice
