"""The child's side of the protocol in docs/connector-protocol.md. It needs only the standard library."""

import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, TextIO

PROTOCOL = 1

Json = dict[str, Any]


class Error(Exception):
    """A failure that the user can understand without a traceback."""

    def __init__(self, message: str, *, help: str = "", details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.help = help
        self.details = list(details)


class TransientError(Error):
    """A failure that may pass by itself, so Headwater tries the work again."""


class Cancelled(BaseException):
    """Raised in the main thread when Headwater stops the work. Undo what is half done, and let it pass."""


class Channel:
    """Takes standard input and output for the protocol, so that nothing else in the process can disturb it."""

    def __init__(self) -> None:
        self.requests: TextIO = open(os.dup(0), encoding="utf-8")  # noqa: SIM115
        self._replies = open(os.dup(1), "w", encoding="utf-8")  # noqa: SIM115
        self._lock = threading.Lock()
        self._last_progress = 0.0
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def send(self, message: Json) -> None:
        line = json.dumps(message, ensure_ascii=False, allow_nan=False).encode(errors="replace").decode()
        with self._lock:
            print(line, file=self._replies, flush=True)
            self._last_progress = time.monotonic() if message["type"] == "progress" else 0.0

    def progress(self) -> None:
        if time.monotonic() - self._last_progress > 0.2:
            self.send({"type": "progress"})


def describe_error(error: BaseException) -> Json:
    if isinstance(error, Error):
        return {
            "message": str(error),
            "help": error.help,
            "details": error.details,
            "transient": isinstance(error, TransientError),
        }
    ours = os.path.dirname(__file__) + os.sep
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    return {
        "message": f"{type(error).__name__}: {error}".removesuffix(": "),
        "details": [f"in {frame.name} at {frame.filename}:{frame.lineno}" for frame in frames[-8:]],
        "transient": isinstance(error, ConnectionError | TimeoutError),
    }


def _cancel(_signal: int, _frame: object) -> None:
    raise Cancelled


def serve(
    answer: Callable[[str, Json, Channel], Json], explain: Callable[[BaseException], Json] = describe_error
) -> None:
    """Answers requests until the input ends."""
    channel = Channel()
    signal.signal(signal.SIGTERM, _cancel)
    try:
        channel.send({"type": "hello", "protocol": PROTOCOL})
        for line in channel.requests:
            request = json.loads(line)
            try:
                result = answer(request["method"], request["params"], channel)
                sys.stderr.flush()
                channel.send({"type": "result", "id": request["id"], "result": result})
            except Cancelled:
                raise
            except (
                BaseException
            ) as error:  # sys.exit() in a model, or a panic in a library, is a failure like any other
                sys.stderr.flush()
                channel.send({"type": "error", "id": request["id"], **explain(error)})
    except Cancelled:
        sys.exit(128 + signal.SIGTERM)
