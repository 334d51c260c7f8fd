"""Serves one Connector class over the protocol."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from headwater.sdk.connector import (
    Attempt,
    Companion,
    Connector,
    Cursor,
    Option,
    ReadRequest,
    ReadResult,
    Sink,
    Table,
    WriteRequest,
)
from headwater.sdk.staging import parse_columns, read_staged, write_staged
from headwater.wire import Error, Json

Progress = Callable[[], None]


def _checked(options: Json, declared: Sequence[Option]) -> Json:
    if unknown := sorted(options.keys() - {option.name for option in declared}):
        raise Error(f"unknown option `{unknown[0]}`")
    return options


def _attempt(params: Json) -> Attempt:
    attempt = params["attempt"]
    return Attempt(node=attempt["node"], run_id=attempt["run_id"], number=attempt["number"])


def _sink(params: Json) -> Sink:
    return Sink(**{name: params["sink"][name] for name in ("entity", "mode", "key", "partition_by", "format")})


def _staged(result: ReadResult, folder: Path, progress: Progress) -> Json:
    staged = write_staged(result.rows, folder, progress)
    if result.deleted_keys is not None:
        (folder / "deleted").mkdir()
        staged["deleted_keys"] = write_staged(result.deleted_keys, folder / "deleted", progress)
    return {
        **staged,
        "state": result.state() if callable(result.state) else result.state,
        "version": result.version,
        "source_rows": result.source_rows() if callable(result.source_rows) else result.source_rows,
        "replaces": result.replaces,
    }


class Server:
    def __init__(self, kind: type[Connector]) -> None:
        self._kind = kind
        self._connector: Connector | None = None

    def answer(self, method: str, params: Json, progress: Progress) -> Json:
        if method == "spec":
            return self._spec()
        if method == "open":
            self._connector = self._kind(_checked(params["options"], self._kind.connection_options))
            return {}
        connector = self._connector
        if connector is None:
            raise Error(f"`{method}` came before `open`")
        match method:
            case "describe" | "read":
                warnings: list[Json] = []
                request = self._read_request(params, progress)
                request = replace(request, warn=lambda m, h: warnings.append({"message": m, "help": h}))
                if method == "describe":
                    return {"columns": [asdict(c) for c in connector.describe(request)], "warnings": warnings}
                return {**_staged(connector.read(request), Path(params["staging"]), progress), "warnings": warnings}
            case "version":
                return {"version": connector.version(self._read_request(params, progress))}
            case "describe_destination":
                columns = connector.describe_destination(_sink(params), parse_columns(params["offered"]))
                return {"columns": None if columns is None else [asdict(column) for column in columns]}
            case "write":
                connector.write(self._write_request(params, progress))
            case "drop":
                connector.drop(params["entity"])
            case _:
                raise Error(f"unknown method `{method}`")
        return {}

    def close(self) -> None:
        if self._connector is not None:
            self._connector.close()

    def _spec(self) -> Json:
        return {
            "connection_options": [asdict(option) for option in self._kind.connection_options],
            "source_options": [asdict(option) for option in self._kind.source_options],
            "entity_option": self._kind.entity_option,
            "read_back_options": dict(self._kind.read_back_options),
            "capabilities": asdict(self._kind.capabilities),
        }

    def _read_request(self, params: Json, progress: Progress) -> ReadRequest:
        cursor, table, shared = params["cursor"], params.get("table"), params.get("shared")
        return ReadRequest(
            options=_checked(params["options"], self._kind.source_options),
            declared=parse_columns(params["declared"]),
            cursor=cursor
            and Cursor(
                column=parse_columns([cursor["column"]])[0], value=cursor["value"], count=cursor.get("count", False)
            ),
            state=params["state"],
            table=Table(strategy=table["strategy"], key=table["key"]) if table else None,
            shared=Path(shared) if shared else None,
            companions=[
                Companion(node=other["node"], options=other["options"], state=other["state"])
                for other in params.get("companions", [])
            ],
            attempt=_attempt(params),
            progress=progress,
        )

    def _write_request(self, params: Json, progress: Progress) -> WriteRequest:
        return WriteRequest(
            sink=_sink(params),
            columns=parse_columns(params["rows"]["columns"]),
            rows=read_staged(params["rows"], progress),
            files=[Path(path) for path in params["rows"]["files"]],
            deleted_keys=params["deleted_keys"] and read_staged(params["deleted_keys"], progress),
            delivery_key=params["delivery_key"],
            attempt=_attempt(params),
            progress=progress,
        )
