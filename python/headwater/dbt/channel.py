"""JSON messages to and from the program."""

import json
import os
import sys
from typing import Any

from headwater.dbt.problems import Json, Problem

_LINE_LENGTH = 1 << 20


class Stopped(BaseException):
    """A question has no answer yet. No template may catch it."""


class Channel:
    def __init__(self) -> None:
        self._requests = open(os.dup(0), encoding="utf-8")  # noqa: SIM115
        self._replies = open(os.dup(1), "w", encoding="utf-8", errors="replace")  # noqa: SIM115
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def receive(self) -> Json | None:
        line = self._requests.readline()
        return dict(json.loads(line)) if line else None

    def send(self, message: Json) -> None:
        text = json.dumps(message, ensure_ascii=False, default=str)
        for start in range(0, len(text), _LINE_LENGTH):
            mark = "." if start + _LINE_LENGTH >= len(text) else "+"
            self._replies.write(f"{mark}{text[start : start + _LINE_LENGTH]}\n")
        self._replies.flush()

    def ask(self, question: Json) -> Any:
        self.send({"ask": question})
        reply = self.receive()
        if reply is None or "stop" in reply:
            raise Stopped
        if "error" in reply:
            raise Problem(f"a query failed: {reply['error']}", notes=[question.get("sql", "").strip()[:2000]])
        return reply["answer"]
