"""The connector's options, and its answers."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from headwater.sdk import (
    Capabilities,
    Column,
    Connector,
    Error,
    Option,
    ReadRequest,
    ReadResult,
    arrow_schema,
    columns_of,
    rows_from_records,
)

from headwater_rest.cursor import Filtered, bound_of, parameter
from headwater_rest.settings import Endpoint, Json, Since

if TYPE_CHECKING:
    from headwater_rest.api import Api

# Each way to authenticate, with the options that it needs and those that it may have.
_WAYS: Sequence[tuple[list[str], list[str]]] = (
    (["token"], []),
    (["api_key"], ["api_key_header", "api_key_param"]),
    (["username"], ["password"]),
    (["token_url", "client_id", "client_secret"], ["scope"]),
)
_SAMPLE = 20


def _check_connection(options: Mapping[str, Any]) -> None:
    given = [(needed, named) for needed, others in _WAYS if (named := [n for n in needed + others if n in options])]
    if len(given) > 1:
        raise Error(f"`{given[0][1][0]}` does not go with `{given[1][1][0]}`", help="keep one way to authenticate")
    for needed, named in given:
        if missing := [name for name in needed if name not in options]:
            raise Error(f"`{named[0]}` needs `{missing[0]}`")
    for name, least in (("timeout", 1), ("max_pages", 1), ("retries", 0), ("max_wait", 0)):
        if options.get(name, least) < least:
            raise Error(f"`{name}` must be {least} or more")
    if not isinstance(options.get("headers") or {}, dict):
        raise Error("`headers` is not a map")


def _likely_columns(records: Iterable[Json]) -> str:
    types = {bool: "BOOLEAN", int: "BIGINT", Decimal: "DOUBLE", dict: "JSON", list: "JSON"}
    found: dict[str, str] = {}
    for record in records:
        found |= {
            name: types.get(type(value), "VARCHAR")
            for name, value in record.items()
            if value is not None or name not in found
        }
    return (
        "{"
        + ", ".join(f"{name if name.isidentifier() else json.dumps(name)}: {type}" for name, type in found.items())
        + "}"
    )


def _warn_of_absent(records: Iterable[Json], request: ReadRequest) -> Iterator[Json]:
    """A column that no record has is more likely misspelt than empty."""
    absent, last = {column.name.lower() for column in request.declared}, None
    for last in records:
        if absent:
            absent.difference_update(name.lower() for name in last)
        yield last
    for name in sorted(absent) if last is not None else ():
        request.warn(f"no record has `{name}`, so it is NULL", f"the last one has {', '.join(last or ())}")


class Rest(Connector):
    connection_options = (
        Option("base_url", "Where each source's `path` starts. No request goes to another host.", required=True),
        Option("headers", "Sent with each request.", kind="json"),
        Option("token", "A bearer token.", secret=True),
        Option("api_key", "A key, sent in a header or a parameter.", secret=True),
        Option("api_key_header", "The header of `api_key`; X-API-Key by default."),
        Option("api_key_param", "The query parameter of `api_key`, in place of a header."),
        Option("username", "For basic authentication."),
        Option("password", "For basic authentication.", secret=True),
        Option("token_url", "For OAuth 2 with client credentials."),
        Option("client_id", "For OAuth 2."),
        Option("client_secret", "For OAuth 2.", secret=True),
        Option("scope", "For OAuth 2."),
        Option("paging", "For the sources that have none of their own.", kind="json"),
        Option("timeout", "Seconds to wait for the server; 60 by default.", kind="integer"),
        Option("retries", "How often a request is tried again; 5 by default.", kind="integer"),
        Option("max_wait", "The most seconds that Retry-After may ask for; 900 by default.", kind="integer"),
        Option("max_pages", "The most pages of one list; 100,000 by default.", kind="integer"),
    )
    source_options = (
        Option("path", "Under `base_url`. `{name}` stands for one of a parent's `fields`.", required=True),
        Option("method", "GET, or POST, which is the default with a `body`."),
        Option("params", "Query parameters.", kind="json"),
        Option("body", "A JSON body.", kind="json"),
        Option("records", "A JSONPath to each page's list of records. By default the page is that list."),
        Option("paging", "How to get the next page.", kind="json"),
        Option("fields", "For a column, a JSONPath in each record.", kind="map"),
        Option("parent", "An endpoint for each of whose records this one is read.", kind="json"),
        Option("since", "The parameter through which the API filters by the cursor's column.", kind="json"),
    )
    entity_option = "path"
    capabilities = Capabilities(source=True, cursor=True)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        _check_connection(options)

    def _api(self, request: ReadRequest) -> "Api":
        from headwater_rest.api import Api  # dlt takes a second to import, and `describe` seldom needs it

        return Api(self.options, request.progress)

    def _endpoint(self, request: ReadRequest) -> Endpoint:
        own = {name: value for name, value in request.options.items() if name != "since"}
        return Endpoint.parse(own, self.options.get("paging"))

    def describe(self, request: ReadRequest) -> Sequence[Column]:
        endpoint = self._endpoint(request)
        if not request.declared:
            likely = _likely_columns(islice(self._api(request).records(endpoint), _SAMPLE))
            raise Error("a REST source needs `columns:`", help=f"its first records suggest `columns: {likely}`")
        names = {column.name.lower() for column in request.declared}
        if "since" in request.options and (column := Since.parse(request.options["since"]).column).lower() not in names:
            raise Error(f"`since` names `{column}`, which is not under `columns:`")
        # Headwater holds the rows against NOT NULL itself.
        return columns_of(arrow_schema([replace(column, nullable=True) for column in request.declared]))

    def read(self, request: ReadRequest) -> ReadResult:
        columns, cursor = self.describe(request), request.cursor
        since = Since.parse(request.options["since"]) if "since" in request.options else None
        sent = None
        if since and cursor and since.column.lower() == cursor.column.name.lower():
            sent = (since, parameter(since, cursor))
        records = self._api(request).records(self._endpoint(request), sent)
        rows: pa.RecordBatchReader = rows_from_records(records if sent else _warn_of_absent(records, request), columns)
        if sent or cursor is None or (bound := bound_of(cursor)) is None:
            return ReadResult(rows)
        name = next(column.name for column in columns if column.name.lower() == cursor.column.name.lower())
        filtered = Filtered(rows, name, bound)
        return ReadResult(filtered.rows, source_rows=lambda: filtered.count)
