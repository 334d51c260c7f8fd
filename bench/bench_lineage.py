"""What the column graph costs beyond the analysis, and that deep or tangled graphs stay printable."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from measure import PROGRAM, generate, options, report, report_memory, side_by_side, timed


def output(project: Path, *arguments: str) -> str:
    command = [str(PROGRAM), *arguments, "--project", str(project)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def large_project(folder: Path, models: int, repeats: int) -> None:
    project = generate(folder, models)
    nodes = json.loads(output(project, "ls", "--json"))["nodes"]
    seed = next(node["name"] for node in nodes if node["kind"] == "seed")
    mart = [node["name"] for node in nodes if node["name"].startswith("mart")][-1]
    column = json.loads(output(project, "lineage", mart, "--json"))["relations"][0]["columns"][-1]["name"]

    whole = timed([PROGRAM, "lineage", "--json", "--project", project])
    report_memory(f"`lineage --json`, {models:,} models: memory", whole, 1000)

    # Every join is on this key, so no column reaches further.
    commands = [["check"], ["trace", f"{mart}.{column}"], ["impact", f"{seed}.record_id"]]
    check, *others = side_by_side(
        *(partial(timed, [PROGRAM, *c, "--project", project]) for c in commands), repeats=repeats
    )
    for command, sample in zip(commands[1:], others, strict=True):
        added = (sample.seconds - check.seconds) * 1000
        measured = f"{added:+.0f} ms on {check.seconds:.2f} s"
        report(f"`{command[0]}` against a warm `check`, {models:,} models", measured, "under 50 ms", added < 50)


def tangled_project(folder: Path, title: str, models: dict[str, str]) -> None:
    (folder / "models").mkdir(parents=True)
    (folder / "headwater.yml").write_text("name: tangled\n")
    for name, sql in models.items():
        (folder / "models" / f"{name}.sql").write_text(sql)
    first, *_, last = models
    for command, model in [("trace", last), ("impact", first)]:
        size = len(output(folder, command, f"main.{model}.x")) / len(models)
        report(f"`{command}` of {title}", f"{size:.0f} characters a model", "under 500", size < 500)


def main() -> None:
    arguments = options(__doc__, models=10_000, repeats=7).parse_args()
    models = arguments.models
    depth = models // 5
    chain = {"m0": "select 1 as x"} | {f"m{i}": f"select x from m{i - 1} where x > 0" for i in range(1, depth)}
    ladder = {"j0": "select 1 as x"}
    for i in range(1, 51):
        ladder |= {f"{side}{i}": f"select x from j{i - 1}" for side in "lr"}
        ladder[f"j{i}"] = f"select l.x + r.x as x from l{i} l join r{i} r using (x)"
    with tempfile.TemporaryDirectory() as scratch:
        large_project(Path(scratch, "large"), models, arguments.repeats)
        tangled_project(Path(scratch, "chain"), f"a chain {depth:,} deep", chain)
        tangled_project(Path(scratch, "ladder"), "a ladder of 50 diamonds", ladder)


if __name__ == "__main__":
    main()
