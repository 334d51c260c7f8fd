"""Print docs/diagnostics.md, from the codes that the program knows. `make docs` runs this.

usage: write_diagnostics.py PROGRAM
"""

import json
import subprocess
import sys

INTRODUCTION = """\
<!-- Written by `make docs`. To change a row, change its `Code` in src/. -->

# Diagnostics

Each problem has a code, a place and, where there is one, a way out. `headwater explain CODE` says more about any code
below. An **error** fails `check`, and stops what it concerns from being built. A **warning** or a **note** does not.

```
error[HW0101]: there is no column `amont`
  --> models/marts/totals.sql:1:8
   |
 1 | select amont from raw.orders
   |        ^^^^^
   = help: did you mean `amount`?
```

In JSON, a diagnostic has `code`, `severity`, `message`, `help`, `notes`, `file`, `line`, `column` and `snippet`. Lines
and columns count from 1.
"""

# By the first two digits of a code.
SECTIONS = {
    "00": "Project files",
    "01": "Names and SQL",
    "02": "Lineage",
    "03": "Typed writes",
    "04": "The lake and runs",
    "05": "Files, sources and sinks",
    "06": "Packages and outside connectors",
    "07": "dbt",
    "08": "Engines",
    "09": "Commands and the machine",
    "11": "Running",
    "12": "Macros, freshness and deferral",
    "13": "Upkeep of the lake",
    "14": "Reading files",
    "15": "Connectors, cursors and data tests",
    "16": "Following changes",
    "17": "dbt projects",
    "18": "Editors and agents",
    "19": "TypeScript and Bash models",
    "20": "Change logs and `watch`",
    "21": "Continuous models",
}


def page(program: str) -> str:
    listed = subprocess.run([program, "explain", "--json"], check=True, capture_output=True).stdout
    rows: dict[str, str] = {}
    for code in json.loads(listed)["codes"]:
        section = SECTIONS[code["code"][2:4]]
        rows[section] = rows.get(section, "") + f"| {code['code']} | {code['title']} |\n"
    return INTRODUCTION + "".join(
        f"\n## {name}\n\n| Code | Problem |\n|---|---|\n{text}" for name, text in rows.items()
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(page(sys.argv[1]).encode())
