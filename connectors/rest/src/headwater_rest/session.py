"""Every request goes through here: to one origin only, with retries, and with errors that hold no credentials."""

import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

import requests
import urllib3
from headwater.sdk import Error, parse_json

_RETRIED = (408, 425, 429, 500, 502, 503, 504)
_BROKEN = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_LONGEST_SHOWN = 300
_LONGEST_BACKOFF = 30


def origin(url: str) -> str:
    """Raises ValueError unless it is an HTTP URL on whose host the two parsers that `requests` uses agree."""
    parts = urlsplit(requests.Request("GET", url).prepare().url or "")
    again = urllib3.util.parse_url(url)
    if parts.scheme not in ("http", "https") or parts.hostname != (again.host or "").strip("[]").lower():
        raise ValueError("it is not a plain http or https URL")
    return f"{parts.scheme}://{again.host}:{parts.port or (443 if parts.scheme == 'https' else 80)}"


def name_of(request: requests.PreparedRequest) -> str:
    """Without the query, which may hold a key."""
    return f"{request.method} {urlsplit(request.url or '').path}"


class Session(requests.Session):
    def __init__(
        self,
        url: str,
        *,
        timeout: int,
        retries: int,
        max_wait: int,
        progress: Callable[[], None],
        secrets: Iterable[str],
    ) -> None:
        super().__init__()
        self._origin = origin(url)
        self._timeout = timeout
        self._retries = retries
        self._max_wait = max_wait
        self._progress = progress
        self._secrets = {secret.strip() for secret in secrets}
        self.headers["Accept"] = "application/json"

    def get_adapter(self, url: str) -> requests.adapters.BaseAdapter:
        """Is asked before anything is sent, for each link and each redirect too."""
        target = "another place"
        with suppress(ValueError):
            target = origin(url)
        if target != self._origin:
            raise Error(
                f"a link or a redirect leads from {self._origin} to {target}, and was not followed",
                help="credentials go only to the connection's own host; if the API has moved, change its URL",
            )
        return super().get_adapter(url)

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """A redirect keeps its credentials, since it cannot leave the origin."""

    def send(self, request: requests.PreparedRequest, **kwargs: Any) -> requests.Response:
        # Such as an access token, which Headwater does not know.
        self._secrets.update(str(request.headers.get("Authorization", "")).split()[-1:])
        kwargs["timeout"] = self._timeout
        for attempt in range(self._retries + 1):
            self._progress()
            backoff = min(0.5 * 2**attempt, _LONGEST_BACKOFF)
            try:
                response = super().send(request, **kwargs)
            except requests.RequestException as error:
                without_query = re.sub(r"\?\S+", "", str(error))
                failure = Error(f"{name_of(request)} failed: {self.safe(without_query)}")
                if not isinstance(error, _BROKEN) or isinstance(error, requests.exceptions.SSLError):
                    raise failure from None
            else:
                if response.status_code < 300 or response.is_redirect:
                    return self._exact(response)
                failure = self.refusal(response, f"gave the status {response.status_code}")
                if response.status_code not in _RETRIED:
                    raise failure
                backoff = max(backoff, self._asked_wait(response))
            if attempt < self._retries:
                self._wait(backoff)
        # Not a TransientError: Headwater would start again at once, whatever the server asked.
        failure.help = f"it was tried {self._retries + 1} times; `retries` sets how often it is tried again"
        raise failure

    def safe(self, text: str) -> str:
        """Cut only once the secrets are out, or a part of one could be left."""
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret), secret.replace("/", "\\/")):
                text = text.replace(spelling, "***")
        text = " ".join(text.split())
        return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN].rpartition(" ")[0] + " …"

    def refusal(self, response: requests.Response, fault: str, help: str = "") -> Error:
        body = self.safe(response.content.decode(errors="replace"))
        return Error(f"{name_of(response.request)} {fault}", help=help, details=[f"it said: {body}"] if body else [])

    def _asked_wait(self, response: requests.Response) -> float:
        try:
            seconds = urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        except urllib3.exceptions.InvalidHeader:
            return 0
        if seconds > self._max_wait:
            raise self.refusal(response, f"asks for a wait of {seconds:.0f} seconds", "run later, or raise `max_wait`")
        return seconds

    def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._progress()
            time.sleep(min(left, 0.5))

    def _exact(self, response: requests.Response) -> requests.Response:
        """Its `json` then parses once, and keeps each number's digits."""
        parsed: list[Any] = []

        def json(**_: Any) -> Any:
            if not parsed:
                try:
                    parsed.append(parse_json(response.content))
                except (ValueError, RecursionError) as error:
                    raise self.refusal(response, f"gave a page that is not JSON: {error}") from None
            return parsed[0]

        response.json = json  # type: ignore[method-assign]
        return response
