"""dlt's paginators, made to fail where they would end a load early."""

from typing import Any

from dlt.common import jsonpath
from dlt.sources.helpers.rest_client import paginators
from headwater.sdk import Error
from requests import Response

from headwater_rest.settings import Json


def compiled(path: str) -> Any:
    try:
        return jsonpath.compile_path(path)
    except Exception as error:  # its parser raises plain ones too
        raise Error(f"`{path}` is not a JSONPath: {error}", help="write one such as `data.items`") from None


def values_at(path: Any, document: Any) -> list[Any]:
    try:
        return jsonpath.find_values(path, document) if path else []
    except (LookupError, TypeError):  # an index in an empty list, or in something else
        return []


def _first_value(path: Any, document: Any) -> Any:
    return next(iter(values_at(path, document)), None)


def _says_more(path: Any, response: Response) -> bool:
    return _first_value(path, response.json()) in (True, "true")


class _Offsets(paginators.OffsetPaginator):
    def update_state(self, response: Response, data: list[Any] | None = None) -> None:
        # A server may give fewer records than were asked for.
        self.value_step = len(data or [])
        total = _first_value(self.total_path, response.json())
        if not data and (self.current_value < int(total or 0) or _says_more(self.has_more_path, response)):
            raise ValueError("it is empty, but says that there are more records")
        super().update_state(response, data)


class _Pages(paginators.PageNumberPaginator):
    def _stop_after_this_page(self, data: list[Any] | None = None) -> bool:
        return not data and not self.total_path and not self.has_more_path


class _Cursors(paginators.JSONResponseCursorPaginator):
    def update_state(self, response: Response, data: list[Any] | None = None) -> None:
        cursor = _first_value(self.cursor_path, response.json())
        says_more = _first_value(self.has_more_path, response.json())
        if self.has_more_path and says_more not in (True, False, "true", "false"):
            raise ValueError("it does not say whether there are more records")
        if cursor is None or cursor is False or cursor == "":
            if says_more in (True, "true"):
                raise ValueError("it says that there are more records, but has no cursor")
            cursor = None
        self._next_reference = None if says_more in (False, "false") else cursor


class _Links(paginators.JSONLinkPaginator):
    def update_state(self, response: Response, data: list[Any] | None = None) -> None:
        link = _first_value(self.next_url_path, response.json()) or None
        if not isinstance(link, str | None):
            raise ValueError("its link to the next page is not text")
        self._next_reference = link


class _HeaderCursors(paginators.HeaderCursorPaginator):
    def update_state(self, response: Response, data: list[Any] | None = None) -> None:
        self._next_reference = response.headers.get(self.cursor_key) or None


def paginator_of(paging: Json) -> paginators.BasePaginator:
    def path(key: str) -> Any:
        return compiled(paging[key]) if key in paging else None

    def sent(role: str, name: str) -> dict[str, Any]:
        return {f"{role}_body_path" if paging.get("in_body") else f"{role}_param": name}

    match paging["type"]:
        case "link_header":
            return paginators.HeaderLinkPaginator()
        case "next_url":
            return _Links(path("path"))
        case "cursor":
            return _Cursors(path("path"), has_more_path=path("has_more"), **sent("cursor", paging["param"]))
        case "header_cursor":
            return _HeaderCursors(paging["header"], paging["param"])
        case "offset":
            names = sent("offset", paging.get("param", "offset")) | sent("limit", paging.get("limit_param", "limit"))
            return _Offsets(paging["limit"], total_path=path("total"), has_more_path=path("has_more"), **names)
        case "page":
            names = sent("page", paging.get("param", "page"))
            return _Pages(
                paging.get("first", 1), total_path=path("total_pages"), has_more_path=path("has_more"), **names
            )
    return paginators.SinglePagePaginator()
