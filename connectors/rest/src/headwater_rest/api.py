"""The records of an endpoint, through dlt's client."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dlt.common import jsonpath
from dlt.common.configuration.specs import RuntimeConfiguration
from dlt.sources.helpers.rest_client import auth
from dlt.sources.helpers.rest_client.client import RESTClient
from headwater.sdk import Error, json_text
from requests import Response
from requests.auth import AuthBase

from headwater_rest.paging import compiled, paginator_of, values_at
from headwater_rest.session import Session
from headwater_rest.settings import Endpoint, Json, Since, as_parameter, filled

_SECRETS = ("token", "api_key", "password", "client_secret")
_MOST_EMPTY_PAGES = 1000
_SHORTEST_KEY = 8


class _Client(RESTClient):
    """dlt takes a page that lacks its records for an empty one, which would end the load as if all were well."""

    last: Response | None = None
    takes_one_record = False
    ends_when_empty = False

    def extract_response(self, response: Response, data_selector: Any) -> list[Any]:
        is_first, self.last = self.last is None, response
        if response.status_code == 204:
            if not is_first and not self.ends_when_empty:
                raise ValueError("it has no content, though the page before it promised more")
            response.json = lambda **_: {}  # type: ignore[method-assign]
            return []
        found = values_at(data_selector, response.json())
        records = found[0] if len(found) == 1 else None
        records = [records] if self.takes_one_record and isinstance(records, dict) else records
        if not isinstance(records, list):
            raise ValueError(f"it has no list of records at `{data_selector}`")
        if not all(isinstance(record, dict) for record in records):
            raise ValueError("one of its records is not an object")
        return records


def _ends_when_empty(paging: Json) -> bool:
    """Whether nothing tells of a next page but that this one had records."""
    is_last_id = paging["type"] == "cursor" and "[" in paging["path"]
    is_told = any(paging.get(key) for key in ("has_more", "total", "total_pages"))
    return (is_last_id or paging["type"] in ("offset", "page")) and not is_told


def _one_value(name: str, values: list[Any]) -> Any:
    if len(values) > 1:
        raise Error(f"the path of `{name}` finds {len(values)} values in one record", help="name their list, as JSON")
    return values[0]


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def _parameters(params: Json) -> Json:
    given = {name: value if isinstance(value, list) else [value] for name, value in params.items() if value is not None}
    return {name: [as_parameter(value) for value in values] for name, values in given.items()}


class Api:
    def __init__(self, options: Mapping[str, Any], progress: Callable[[], None]) -> None:
        self._options = options
        self._progress = progress
        self._headers = {name: as_parameter(value) for name, value in (options.get("headers") or {}).items()}
        self._session = self._session_for("base_url")
        self._auth = self._authentication()

    def _session_for(self, option: str) -> Session:
        options = self._options
        # A header of any name may hold a key.
        keys = [value for value in self._headers.values() if len(value) >= _SHORTEST_KEY]
        try:
            return Session(
                options[option],
                timeout=options.get("timeout", 60),
                retries=options.get("retries", 5),
                max_wait=options.get("max_wait", 900),
                progress=self._progress,
                secrets=[*(options.get(name, "") for name in _SECRETS), *keys],
            )
        except ValueError:
            raise Error(f"`{option}` is not an http or https URL") from None

    def _authentication(self) -> AuthBase | None:
        options = self._options
        if "token" in options:
            return auth.BearerTokenAuth(options["token"])
        if "api_key_param" in options:
            return auth.APIKeyAuth(options["api_key_param"], options["api_key"], "query")
        if "api_key" in options:
            return auth.APIKeyAuth(options.get("api_key_header", "X-API-Key"), options["api_key"], "header")
        if "username" in options:
            return auth.HttpBasicAuth(options["username"], options.get("password", ""))
        if "token_url" not in options:
            return None
        return auth.OAuth2ClientCredentials(
            access_token_url=options["token_url"],
            client_id=options["client_id"],
            client_secret=options["client_secret"],
            access_token_request_data={"scope": options["scope"]} if "scope" in options else {},
            session=self._session_for("token_url"),
        )

    def records(self, endpoint: Endpoint, since: tuple[Since, str | int] | None = None) -> Iterator[Json]:
        """Each has its own `fields` too, and those of its parents."""
        fields = {name: compiled(path) for name, path in endpoint.fields.items()}
        for parent in self.records(endpoint.parent) if endpoint.parent else [{}]:
            inherited = {name: parent.get(name) for name in endpoint.inherited()}
            for page in self._pages(endpoint, inherited, since):
                for record in page:
                    own = {name: value for name, value in record.items() if name not in fields} if fields else record
                    found = {name: values_at(path, record) for name, path in fields.items()}
                    yield own | inherited | {name: _one_value(name, values) for name, values in found.items() if values}

    def _pages(
        self, endpoint: Endpoint, inherited: Json, since: tuple[Since, str | int] | None
    ) -> Iterator[list[Json]]:
        params, body = filled(endpoint.params, inherited), filled(endpoint.body, inherited)
        if since and since[0].in_body:
            jsonpath.set_value_at_path(body := body or {}, since[0].param, since[1])
        elif since:
            params[since[0].param] = since[1]
        # With a configuration of its own, dlt looks for none in the project or the environment.
        quiet = RuntimeConfiguration(dlthub_telemetry=False)
        client = _Client(self._options["base_url"], self._headers, self._auth, session=self._session, config=quiet)
        client.takes_one_record = endpoint.records is not None and endpoint.paging["type"] == "none"
        client.ends_when_empty = _ends_when_empty(endpoint.paging)
        pages = client.paginate(
            endpoint.path_for(inherited),
            "POST" if endpoint.method == "POST" else "GET",
            _parameters(params),
            body,
            paginator=paginator_of(endpoint.paging),
            data_selector=compiled(endpoint.records or "$"),
            hooks={"response": []},
        )
        seen: set[bytes] = set()
        number, empty = 1, 0
        try:
            for page in pages:
                request = page.response.request
                marks = {_digest(f"{request.url} {request.body!r}"), *([_digest(json_text(page))] if page else [])}
                empty = 0 if page else empty + 1
                if marks & seen or empty > _MOST_EMPTY_PAGES:
                    raise ValueError("it repeats an earlier one, so the load would never end")
                seen |= marks
                yield page
                number += 1
                if page.paginator.has_next_page and number > self._options.get("max_pages", 100_000):
                    raise Error(
                        f"`{endpoint.path}` has more than {number - 1:,} pages",
                        help="check `paging`, or raise `max_pages`",
                    )
        except ValueError as error:
            if client.last is None:
                raise Error(f"`{endpoint.path}` cannot be requested: {self._session.safe(str(error))}") from None
            fault = f"gave a bad page {number}: {self._session.safe(str(error))}"
            raise self._session.refusal(
                client.last, fault, "if the API is well, check `records` and `paging`"
            ) from None
