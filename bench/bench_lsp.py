"""How soon the language server answers an edit, a completion and a hover, and whether its memory stays flat."""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import PROGRAM, generate, report

LIMITS_MS = {"diagnostics": 50, "completion": 20, "hover": 20}
KEYSTROKES = " + 1 as added"


class Client:
    """As little as can be, so that the time is the server's."""

    def __init__(self, project: Path) -> None:
        self.process = subprocess.Popen([PROGRAM, "lsp"], cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.count = 0
        self.request("initialize", capabilities={}, rootUri=project.as_uri())
        self.send("initialized", {})

    def send(self, method: str, params: Any, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def until(self, is_wanted: Callable[[Any], bool]) -> Any:
        assert self.process.stdout
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            if is_wanted(message := json.loads(self.process.stdout.read(length + 2))):
                return message

    def request(self, method: str, **params: Any) -> Any:
        self.count += 1
        self.send(method, params, id=self.count)
        return self.until(lambda message: message.get("id") == self.count)["result"]

    def show(self, file: Path, text: str, opens: bool = False) -> None:
        """Returns once the diagnostics of that very text have come."""
        self.count += 1
        document = {"uri": file.as_uri(), "version": self.count}
        if opens:
            self.send("textDocument/didOpen", {"textDocument": {**document, "text": text}})
        else:
            self.send("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        self.until(lambda message: message.get("params", {}).get("version") == self.count)

    def at(self, method: str, file: Path, before: str) -> Any:
        position = {"line": before.count("\n"), "character": len(before.rsplit("\n", 1)[-1])}
        return self.request(f"textDocument/{method}", textDocument={"uri": file.as_uri()}, position=position)

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def type_in(client: Client, file: Path, samples: dict[str, list[float]]) -> None:
    """Types a new column key by key, so that the model breaks, mends and changes its readers' inputs."""

    def timed(what: str, work: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        answer = work(*arguments)
        samples[what].append(1000 * (time.perf_counter() - start))
        return answer

    text = file.read_text()
    client.show(file, text, opens=True)
    aliases = list(re.finditer(r" as (\w+),\n", text))
    assert timed("hover", client.at, "hover", file, text[: aliases[-1].start(1)])
    before, after = text[: aliases[-1].end()], text[aliases[-1].end() :]
    for count in range(len(KEYSTROKES) + 2):
        typed = ("1" + KEYSTROKES + ",")[: count + 1]
        timed("diagnostics", client.show, file, f"{before}{typed}\n{after}")
        if typed.endswith("+ "):
            assert timed("completion", client.at, "completion", file, before + typed)["items"]
    client.show(file, text)
    client.send("textDocument/didClose", {"textDocument": {"uri": file.as_uri()}})


def measure(models: int, files: int, edits: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = generate(Path(folder, "project"), models)
        client = Client(project)
        candidates = [f for f in sorted(project.glob("models/**/*.sql")) if re.search(r" as \w+,\n", f.read_text())]
        chosen = random.Random(1).sample(candidates, min(files, len(candidates)))
        samples: dict[str, list[float]] = {what: [] for what in LIMITS_MS}
        for file in chosen:
            type_in(client, file, samples)
        for what, limit in LIMITS_MS.items():
            limit *= 1 if models <= 1000 else 2
            median, worst = statistics.median(samples[what]), statistics.quantiles(samples[what], n=20)[-1]
            measured = f"{worst:.0f} ms at the 95th percentile (median {median:.0f} ms)"
            report(f"{models:,} models: {what}", measured, f"under {limit} ms", worst < limit)
        before = client.megabytes()
        while edits and len(samples["diagnostics"]) < edits:
            type_in(client, random.choice(chosen), samples)
        if edits:
            after = client.megabytes()
            measured = f"{after:.0f} MB after {edits:,} edits, and {before:.0f} MB after the first files"
            report(f"{models:,} models: memory", measured, "at most 1.1×", after <= 1.1 * before)
        client.request("shutdown")
        client.send("exit", None)
        assert client.process.wait() == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--files", type=int, default=40, help="how many models are typed in")
    parser.add_argument("--edits", type=int, default=10000, help="for memory, in the first project")
    arguments = parser.parse_args()
    for index, models in enumerate(arguments.models):
        measure(models, arguments.files, 0 if index else arguments.edits)


if __name__ == "__main__":
    main()
