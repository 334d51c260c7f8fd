"""Rows through a script that changes nothing, against the same script reading and writing files by itself."""

import tempfile
from pathlib import Path

from measure import PROGRAM, Sample, literal, options, plain_duckdb, report_growth, report_ratio, side_by_side, timed

ROWS = """
    select i as id, (i % 1000)::integer as shop, 'customer ' || i % 9973 as name,
      (i % 10000 / 100)::decimal(18,2) as amount, timestamp '2026-01-01' + to_seconds(i) as ordered_at
    from range({}) r(i)
"""
SCHEMA = "id BIGINT, shop INTEGER, name VARCHAR, amount DECIMAL(18,2), ordered_at TIMESTAMP"
TYPESCRIPT = (
    'export default async function* (inputs) { for await (const row of inputs.rows("main.given")) yield row; }\n'
)
# What the script's author would write around it without Headwater: JSON lines in, and out in blocks.
ALONE = """
    import { createReadStream, openSync, writeSync } from "node:fs";
    import { createInterface } from "node:readline";
    import model from "./model.mjs";
    async function* rows() {
      for await (const line of createInterface({ input: createReadStream("given.json") })) yield JSON.parse(line);
    }
    const file = openSync("out.json", "w");
    let block = "";
    for await (const row of model({ rows })) {
      block += JSON.stringify(row) + "\\n";
      if (block.length > 65536) { writeSync(file, block); block = ""; }
    }
    writeSync(file, block);
"""
INPUT = '"$HEADWATER_INPUTS/main.given.csv"'
BASH = {
    "loop": f"""while IFS= read -r line; do printf '%s\\n' "$line"; done < {INPUT}""",
    "awk": f"awk -F, -v OFS=, '{{ $1 = $1; print }}' {INPUT}",
    "cat": f"cat {INPUT}",
}


def prepare(folder: Path, rows: int) -> Path:
    (folder / "models").mkdir(parents=True)
    files = {
        "headwater.yml": "name: bench\n",
        "models/given.sql": ROWS.format(rows),
        "models/typescript.ts": f"// @reads given\n// @schema {SCHEMA}\n{TYPESCRIPT}",
        "model.mjs": TYPESCRIPT,
        "alone.mjs": ALONE,
    }
    files |= {f"models/{name}.sh": f"# @reads given\n# @schema {SCHEMA}\n{text}\n" for name, text in BASH.items()}
    for name, text in files.items():
        (folder / name).write_text(text)
    plain_duckdb(
        *(f"copy ({ROWS.format(rows)}) to {literal(folder / name)}" for name in ("given.json", "main.given.csv"))
    )
    timed([PROGRAM, "run", "given"], cwd=folder)
    return folder


def compare(folder: Path, model: str, alone: list[str], repeats: int) -> list[Sample]:
    return side_by_side(
        lambda: timed([PROGRAM, "run", model], cwd=folder),
        lambda: timed(alone, cwd=folder, env={"HEADWATER_INPUTS": str(folder)}),
        repeats=repeats,
    )


def main() -> None:
    sizes = options(__doc__, rows=1_000_000).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = prepare(Path(scratch, "whole"), sizes.rows)
        ours, alone = compare(folder, "typescript", ["node", "alone.mjs"], sizes.repeats)
        report_ratio(f"{sizes.rows:,} rows through TypeScript, against the script alone", ours, alone, 1.5)
        for name in BASH:
            command = ["bash", "-c", f"bash models/{name}.sh > out.csv"]
            what = f"{sizes.rows:,} rows through Bash ({name}), against the script alone"
            through_bash, alone = compare(folder, name, command, 1 if name == "loop" else sizes.repeats)
            report_ratio(what, through_bash, alone, 1.5)
        large = timed([PROGRAM, "run", "typescript"], cwd=prepare(Path(scratch, "large"), 4 * sizes.rows))
        report_growth(f"{4 * sizes.rows:,} rows through TypeScript", large, ours)


if __name__ == "__main__":
    main()
