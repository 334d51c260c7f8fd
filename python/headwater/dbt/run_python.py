"""`python -m headwater.dbt.run_python` runs one of dbt's Python models, as python_models.py asks."""

import json
import sys
import traceback
from typing import Any

from headwater.dbt.libraries import FRAMES, provide
from headwater.dbt.problems import Json
from headwater.dbt.values import Relation, quote


class _Config(dict[str, Any]):
    def __call__(self, **_options: Any) -> None:
        """What it is called with was read before the model ran."""

    def meta_get(self, key: str, default: Any = None) -> Any:
        return self.get("meta", {}).get(key, default)


class _Dbt:
    def __init__(self, request: Json, session: Any) -> None:
        self.this = Relation(*request["this"])
        self.is_incremental = request["is_incremental"]
        self.config = _Config(request["config"])
        self._session = session
        self._tables = {}
        for table in request["tables"]:
            relation = self._tables[table["call"]] = Relation(*table["name"])
            if relation.database != "memory":
                session.execute(f"attach if not exists ':memory:' as {quote(relation.database)}")
            session.execute(f"create schema if not exists {relation.without_identifier()}")
            session.execute(f"create table if not exists {relation} as from read_parquet(?)", [table["path"]])

    def _read(self, *call: Any) -> Any:
        return self._session.sql(f"from {self._tables[json.dumps(call)]}")

    def ref(self, *names: str, version: Any = None, v: Any = None) -> Any:
        return self._read(None, names[0] if len(names) > 1 else None, names[-1], v if version is None else version)

    def source(self, source_name: str, table_name: str) -> Any:
        return self._read(source_name, None, table_name, None)


def _run(request: Json) -> None:
    provide(FRAMES, request["uv"])
    import duckdb

    session = duckdb.connect()
    names: Json = {"__name__": "dbt_model", "__file__": request["path"]}
    exec(compile(request["text"], request["path"], "exec"), names)
    if not callable(names.get("model")):
        raise TypeError("the file has no function `model(dbt, session)`")
    session.register("returned", names["model"](_Dbt(request, session), session))
    described = session.execute("describe returned").fetchall()
    cells = [f"{quote(name)}{'::BIGINT' if 'HUGEINT' in kind else ''} as {quote(name)}" for name, kind, *_ in described]
    session.sql(f"select {', '.join(cells)} from returned").write_parquet(request["result"])


def main() -> None:
    request = json.load(sys.stdin)
    try:
        _run(request)
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == request["path"]
        ]
        with open(request["error"], "w", encoding="utf-8") as file:
            json.dump([f"{type(error).__name__}: {error}", lines[-1] if lines else 1], file)
        sys.exit(1)


if __name__ == "__main__":
    main()
