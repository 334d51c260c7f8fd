"""Starts `headwater serve` and a browser, for the explorer's tests and its benchmark."""

import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from playwright.sync_api import Browser, sync_playwright

PROGRAM = Path(os.environ.get("HEADWATER", Path(__file__).resolve().parent.parent / "build/headwater"))


@dataclass(frozen=True)
class Server:
    port: int
    token: str
    pid: int

    def url(self, **route: str) -> str:
        return f"http://127.0.0.1:{self.port}/#{urlencode({'token': self.token, **route})}"

    def request(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            connection.request(method, path, body, {"Authorization": f"Bearer {self.token}", **(headers or {})})
            response = connection.getresponse()
            return response.status, response.read()

    def get(self, route: str, status: int = 200, **query: Any) -> Any:
        return _document(self.request("GET", f"/api/{route}?{urlencode(query)}"), status)

    def post(self, route: str, status: int = 200, **body: Any) -> Any:
        return _document(self.request("POST", f"/api/{route}", json.dumps(body)), status)


def _document(response: tuple[int, bytes], status: int) -> Any:
    assert response[0] == status, response
    return json.loads(response[1])


@contextmanager
def serve(*arguments: str | Path, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    command = [str(PROGRAM), "serve", "--port", "0", *map(str, arguments)]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, text=True, env={**os.environ, **(env or {})}
        ) as p,
    ):
        try:
            assert p.stdout
            address = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/#token=(\w{32})\n", p.stdout.readline())
            log.seek(0)
            assert address, log.read()
            yield Server(int(address[1]), address[2], p.pid)
            p.send_signal(signal.SIGINT)
            assert p.wait(120) == 130
        finally:
            p.kill()


@contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium")
    assert path, "chromium is not on PATH; `scripts/setup.sh test` installs it"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        with closing(playwright.chromium.launch(executable_path=path, args=flags)) as browser:
            yield browser
