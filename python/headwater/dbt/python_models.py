"""dbt's Python models. One runs in a process of its own, and what it returns is the model's query."""

import ast
import json
import subprocess
import sys
import tempfile
from typing import Any

from headwater.dbt.context import Context
from headwater.dbt.files import digest
from headwater.dbt.nodes import Node
from headwater.dbt.problems import Json, Place, Problem
from headwater.dbt.values import literal


def read_calls(node: Node) -> tuple[list[Json], list[list[Any]]]:
    """Its calls of `dbt.config`, and of `dbt.ref` and `dbt.source`, whose arguments must be constants."""
    try:
        tree = ast.parse(node.code.text if node.code else "")
    except SyntaxError as error:
        raise Problem(f"this is not valid Python: {error.msg}", Place(node.place.path, error.lineno or 1)) from None
    configs, calls = [], []
    for call in ast.walk(tree):
        if not isinstance(call, ast.Call) or (name := ast.unparse(call.func)) not in (
            "dbt.ref",
            "dbt.source",
            "dbt.config",
        ):
            continue
        try:
            given = [ast.literal_eval(argument) for argument in call.args]
            named = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
        except ValueError:
            raise Problem(f"the arguments of `{name}` must be constants", Place(node.place.path, call.lineno)) from None
        if name == "dbt.config":
            configs.append(named)
        elif name == "dbt.source":
            calls.append([given[0], None, given[1], None])
        else:
            calls.append([None, given[0] if len(given) > 1 else None, given[-1], named.get("version", named.get("v"))])
    return configs, calls


def run(context: Context, uv: str) -> str:
    project, node = context.project, context.node
    context.ask("run")
    context.is_volatile = True
    folder = project.files.root / ".headwater/dbt/python"
    folder.mkdir(parents=True, exist_ok=True)
    result = folder / f"{digest(project.settings.target['name'], node.id)}.parquet"
    is_incremental = context.call("is_incremental")
    inputs = {json.dumps(call): project.resolve(node.package, call).relation for call in read_calls(node)[1]}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        tables = []
        for number, (call, relation) in enumerate((inputs | ({"": node.relation} if is_incremental else {})).items()):
            path = f"{scratch}/{number}.parquet"
            columns = context.adapter.get_columns_in_relation(relation)
            # Parquet has no HUGEINT, and DuckDB would write it as a DOUBLE.
            cells = [f"{c.quoted}::DECIMAL(38,0) as {c.quoted}" if "HUGEINT" in c.dtype else c.quoted for c in columns]
            context.ask("export", sql=f"select {', '.join(cells)} from {relation}", path=path)
            tables.append({"call": call, "name": list(relation.path.values()), "path": path})
        request = {
            "uv": uv,
            "path": node.place.path,
            "text": node.code.text if node.code else "",
            "tables": tables,
            "this": list(node.relation.path.values()),
            "config": node.config,
            "is_incremental": is_incremental,
            "result": str(result),
            "error": f"{scratch}/error.json",
        }
        done = subprocess.run(
            [sys.executable, "-m", "headwater.dbt.run_python"],
            input=json.dumps(request, default=str),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        printed = done.stdout.strip().splitlines()[-20:]
        if done.returncode != 0:
            try:
                with open(request["error"], encoding="utf-8") as file:  # type: ignore[arg-type]
                    message, line = json.load(file)
            except OSError:
                message, line = f"the model's process ended with status {done.returncode}", 1
            raise Problem(message, Place(node.place.path, line), notes=printed)
    if printed:
        context.warnings.append(Problem(f"{node.name} printed:", node.place, severity="note", notes=printed))
    pattern = "".join(f"[{c}]" if c in "*?[" else c for c in str(result))
    return f"select * from read_parquet({literal(pattern)}, hive_partitioning = false)"
