"""The REST package, on a server of the tests' own. Most cases call the connector in this process, which is quicker."""

import base64
import json
from decimal import Decimal

import pytest
from api_server import api_server
from harness import ROOT
from headwater.sdk import Attempt, Column, Cursor, Error, ReadRequest
from headwater_rest import Rest
from wheels import installed_project

ITEMS = [{"id": id} for id in range(1, 6)]
ID = Column("id", "BIGINT")
SECRET = "k3y/0123456789+abcdef"


@pytest.fixture
def api():
    with api_server() as server:
        yield server


def read(api, source, connection=None, columns=(ID,), cursor=None, warn=pytest.fail):
    request = ReadRequest(
        options={"path": "items"} | source,
        declared=columns,
        cursor=cursor,
        state=None,
        attempt=Attempt(node="raw.items", run_id="", number=1),
        progress=lambda: None,
        warn=lambda message, help: warn(message),
    )
    connector = Rest({"base_url": api.url, "paging": "none", "retries": 0} | (connection or {}))
    return connector.read(request).rows.read_all().to_pylist()


def two_from(start):
    return ITEMS[int(start) : int(start) + 2]


def after(call, name="from"):
    start = int(call.query.get(name, 0)) + 2
    return start if start < len(ITEMS) else None


PAGINGS = {
    "link_header": (
        "link_header",
        lambda c: (
            200,
            {"Link": f'</items?from={after(c)}>; rel="next"'} if after(c) else {},
            {"data": two_from(c.query.get("from", 0))},
        ),
    ),
    "next_url": (
        {"type": "next_url", "path": "links.next"},
        lambda c: {"data": two_from(c.query.get("from", 0)), "links": {"next": after(c) and f"items?from={after(c)}"}},
    ),
    "cursor": (
        {"type": "cursor", "path": "next", "param": "from"},
        lambda c: {"data": two_from(c.query.get("from", 0)), "next": after(c)},
    ),
    "last_id": (
        {"type": "cursor", "path": "data[-1].id", "param": "from"},
        lambda c: {"data": two_from(c.query.get("from", 0))},
    ),
    "has_more": (
        {"type": "cursor", "path": "data[-1].id", "param": "from", "has_more": "more"},
        lambda c: {"data": two_from(c.query.get("from", 0)), "more": bool(after(c))},
    ),
    "header_cursor": (
        {"type": "header_cursor", "header": "X-Next", "param": "from"},
        lambda c: (200, {"X-Next": after(c) or ""}, {"data": two_from(c.query.get("from", 0))}),
    ),
    "capped_offset": ({"type": "offset", "limit": 100}, lambda c: {"data": two_from(c.query["offset"])}),
    "offset_in_body": (
        {"type": "offset", "limit": 2, "total": "count", "param": "page.skip", "in_body": True},
        lambda c: {"data": two_from(json.loads(c.body)["page"]["skip"]), "count": 5},
    ),
    "page": ("page", lambda c: {"data": two_from(2 * int(c.query["page"]) - 2)}),
    "page_with_a_gap": (
        {"type": "page", "first": 0, "total_pages": "pages"},
        lambda c: {"data": [ITEMS[:2], [], ITEMS[2:]][int(c.query["page"])], "pages": 3},
    ),
}


@pytest.mark.parametrize("name", PAGINGS)
def test_each_kind_of_paging_gives_every_record_once(api, name):
    paging, api.routes["/items"] = PAGINGS[name]
    assert read(api, {"records": "data", "paging": paging}) == ITEMS


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ((500, {}, "oops"), "gave the status 500"),
        ((304, {}, b""), "gave the status 304"),
        ((200, {}, b'{"data": [{"id": 3}'), "not JSON"),
        ((200, {"Content-Length": 99}, b"{}"), "GET /items failed"),
        ({"error": "try later"}, "no list of records at `data`"),
        ({"data": None}, "no list of records"),
        ({"data": [3], "more": False}, "not an object"),
        ({"data": [{"id": 3}], "more": True}, "has no cursor"),
        ({"data": [{"id": 3}]}, "does not say whether"),
        ({"data": [{"id": 3.5}], "more": False}, "record 2 has 3.5 in `id`"),
        ({"data": [{"id": 1}], "more": True, "next": "other"}, "bad page 2: it repeats"),
        ({"data": [], "more": True, "next": "same"}, "bad page 3: it repeats"),
    ],
)
def test_a_bad_page_fails_the_read(api, second, said):
    api.routes["/items"] = lambda c: second if c.query else {"data": ITEMS[:1], "more": True, "next": "same"}
    with pytest.raises(Error, match=said):
        read(api, {"records": "data", "paging": {"type": "cursor", "path": "next", "param": "c", "has_more": "more"}})


def test_no_content_ends_only_a_list_that_promised_no_more(api):
    api.routes["/items"] = lambda c: (204, {}, "") if c.query else {"data": ITEMS, "next": "n"}
    paging = {"type": "cursor", "path": "next", "param": "c"}
    with pytest.raises(Error, match="promised more"):
        read(api, {"records": "data", "paging": paging})
    assert read(api, {"records": "data", "paging": paging | {"path": "data[-1].id"}}) == ITEMS


def test_a_field_with_several_values_is_refused(api):
    api.routes["/items"] = lambda c: [{"lines": [{"id": 1}, {"id": 2}]}]
    with pytest.raises(Error, match="`id` finds 2 values"):
        read(api, {"fields": {"id": "lines[*].id"}})


def test_pages_that_never_end_or_end_too_soon_are_noticed(api):
    api.routes["/items"] = lambda c: [{"id": int(c.query["page"])}]
    with pytest.raises(Error, match="more than 3 pages"):
        read(api, {"paging": "page"}, {"max_pages": 3})
    api.routes["/items"] = lambda c: {"data": two_from(c.query["offset"]), "total": 9}
    with pytest.raises(Error, match="says that there are more"):
        read(api, {"records": "data", "paging": {"type": "offset", "limit": 2, "total": "total"}})


def test_retries_wait_as_long_as_they_are_asked_to(api):
    answers = [(429, {"Retry-After": "2"}, ""), (503, {"Retry-After": "soon"}, ""), ITEMS]
    api.routes["/items"] = lambda c: answers.pop(0)
    assert read(api, {}, {"retries": 2}) == ITEMS
    assert api.calls[1].at - api.calls[0].at >= 2
    api.routes["/items"] = lambda c: (429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, "")
    with pytest.raises(Error, match="asks for a wait"):
        read(api, {}, {"retries": 2})


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({"token": SECRET}, f"Bearer {SECRET}"),
        ({"api_key": SECRET, "api_key_header": "Authorization"}, SECRET),
        ({"api_key": SECRET, "api_key_param": "key"}, SECRET),
        ({"username": "u", "password": SECRET}, "Basic " + base64.b64encode(f"u:{SECRET}".encode()).decode()),
        ({"token_url": "/token", "client_id": "c", "client_secret": SECRET}, "Bearer granted-0123456789"),
    ],
)
def test_credentials_reach_their_own_host_alone_and_no_message(api, options, sent):
    options = options | ({"token_url": api.url + "/token"} if "token_url" in options else {})
    api.routes["/token"] = lambda c: {"access_token": "granted-0123456789"}
    api.routes["/moved"] = lambda c: (307, {"Location": f"/items?key={c.query.get('key', '').replace('+', '%2B')}"}, "")
    api.routes["/items"] = lambda c: (
        ITEMS if sent in (c.headers.get("Authorization"), c.query.get("key")) else (401, {}, "")
    )
    assert read(api, {"path": "moved"}, options) == ITEMS

    api.routes["/items"] = lambda c: (403, {}, f"{sent} is wrong")
    with pytest.raises(Error) as refused:
        read(api, {}, options)
    assert "***" in refused.value.details[0] and sent.split()[-1] not in f"{refused.value} {refused.value.details}"

    with api_server() as other:
        for answer in ((302, {"Location": other.url}, ""), (200, {"Link": f'<{other.url[5:]}>; rel="next"'}, ITEMS)):
            api.routes["/items"] = lambda c, answer=answer: answer
            with pytest.raises(Error, match="was not followed"):
                read(api, {"paging": "link_header"}, options)
        assert other.calls == []


def test_children_take_their_parents_values_as_data(api):
    api.routes["/shops"] = lambda c: [{"code": "a/b?c"}]
    api.routes["/shops/a%2Fb%3Fc/orders"] = lambda c: [{"id": 7}, {"id": 8}]
    api.routes["/items"] = lambda c: [{"id": 1, "price": {"net": c.query["order"] + ".10"}}]
    shops = {"path": "shops", "fields": {"shop": "code"}}
    orders = {"path": "shops/{shop}/orders", "parent": shops, "fields": {"order_id": "id"}}
    source = {"parent": orders, "params": {"order": "{order_id}"}, "fields": {"net": "price.net"}}
    columns = [Column("shop", "VARCHAR"), Column("order_id", "INTEGER"), Column("net", "DECIMAL(9,2)")]
    assert read(api, source, columns=columns) == [
        {"shop": "a/b?c", "order_id": 7, "net": Decimal("7.10")},
        {"shop": "a/b?c", "order_id": 8, "net": Decimal("8.10")},
    ]
    api.routes["/shops"] = lambda c: [{"code": ".."}]
    with pytest.raises(Error, match="cannot be part of a path"):
        read(api, source, columns=columns)


@pytest.mark.parametrize(
    ("type", "value", "format", "sent"),
    [
        ("BIGINT", "10", "iso", "9"),
        ("TIMESTAMPTZ", "2026-01-02 01:00:00.5+01", "iso", "2026-01-01T23:59:59Z"),
        ("TIMESTAMP", "1970-01-01 00:01:00", "unix_ms", "59000"),
        ("DATE", "2026-01-01", "%d.%m.%Y", "31.12.2025"),
        ("VARCHAR", "a b", "iso", "a b"),
    ],
)
def test_the_cursor_is_sent_one_step_early(api, type, value, format, sent):
    api.routes["/items"] = lambda c: []
    column = Column("at", type)
    read(
        api,
        {"since": {"column": "at", "param": "after", "format": format}},
        columns=[column],
        cursor=Cursor(column=column, value=value),
    )
    assert api.calls[0].query == {"after": sent}


def test_a_column_that_no_record_has_is_warned_of(api):
    api.routes["/items"] = lambda c: [{"id": 1, "note": None, "shop": {"id": 2}}]
    said, columns = [], [Column(name, "VARCHAR") for name in ("idd", "note", "shop")]
    read(api, {"fields": {"shop": "shop.code"}}, columns=columns, warn=said.append)
    assert said == ["no record has `idd`, so it is NULL", "no record has `shop`, so it is NULL"]


def test_a_cursor_that_the_api_cannot_take_is_applied_here(api):
    api.routes["/items"] = lambda c: [*ITEMS, {}]
    assert read(api, {}, cursor=Cursor(column=ID, value="4")) == [{"id": 4}, {"id": 5}, {"id": None}]
    assert read(api, {}, cursor=Cursor(column=ID, value="6")) == [{"id": None}]


@pytest.mark.parametrize(
    ("source", "connection", "said"),
    [
        ({}, {"paging": None}, "says `paging`"),
        ({"paging": {"type": "offset", "limt": 2}}, {}, "unknown key `limt`"),
        ({"path": "a/{b}"}, {}, "not among the `fields`"),
        ({"records": "a[["}, {}, "not a JSONPath"),
        ({}, {"token": "a", "username": "b"}, "does not go with"),
        ({}, {"base_url": "ftp://localhost"}, "not an http or https URL"),
    ],
)
def test_wrong_options_are_named(api, source, connection, said):
    with pytest.raises(Error, match=said):
        read(api, source, connection)


@pytest.mark.long
def test_a_project_loads_what_is_new_and_nothing_of_a_load_that_fails(api, tmp_path):
    orders = [{"id": id, "at": f"2026-01-0{id}T00:00:00Z", "total": 0.1} for id in range(1, 4)]

    def page(call):
        wanted = [order for order in orders if order["at"] > call.query.get("since", "")]
        start = int(call.query["offset"])
        is_refused = call.headers["Authorization"] != f"Bearer {SECRET}" or None in (
            o["id"] for o in wanted[start : start + 1]
        )
        return (400, {}, call.headers["Authorization"]) if is_refused else wanted[start : start + 1]

    api.routes["/orders"] = page
    project = installed_project(tmp_path, ROOT / "connectors/rest")
    project.env["API_TOKEN"] = SECRET
    project.configure(f"""
        connections:
          api: {{connector: rest, base_url: "{api.url}", token: "${{API_TOKEN}}", paging: {{type: offset, limit: 1}}}}
        sources:
          raw.orders:
            connection: api
            path: orders
            since: {{column: at, param: since}}
            materialize: {{strategy: append, cursor: at}}
            columns: {{id: BIGINT NOT NULL, at: TIMESTAMPTZ, total: "DECIMAL(9,2)"}}
    """).run()
    orders += [{"id": 4, "at": orders[-1]["at"]}, {"id": None, "at": "2026-02-01T00:00:00Z"}]
    printed = project.cli("run", status=1).stderr
    assert "GET /orders gave the status 400" in printed and SECRET not in printed
    assert project.rows("select count(*) from raw.orders") == [(3,)]
    orders.pop()
    project.run()
    assert api.calls[-1].query["since"] == "2026-01-02T23:59:59Z"
    assert project.rows("select list(id order by id)::varchar, sum(total)::varchar from raw.orders") == [
        ("[1, 2, 3, 4]", "0.30")
    ]
