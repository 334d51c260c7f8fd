"""A `headwater watch` that a test or a benchmark can wait on."""

import json
import os
import re
import subprocess
import threading
import time
import urllib.error
import urllib.request

from harness import PROGRAM


def until(condition, seconds=90, context=lambda: ""):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it did not happen in time\n{context()}"
        time.sleep(0.05)
    return result


class Watch:
    def __init__(self, project):
        command = [PROGRAM, "watch", "--project", project.root, "--port", "0", "--log-format", "json"]
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, env=os.environ | project.env
        )
        self.log = []
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        self.origin = re.search(r"http://\S+", self.until(lambda: self.events("watching"))[0]["message"])[0]

    def _read(self):
        for line in self.process.stdout:
            self.log.append(json.loads(line))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0
        self.reader.join()

    def events(self, name, **fields):
        return [e for e in list(self.log) if e["event"] == name and all(e.get(k) == v for k, v in fields.items())]

    def until(self, condition):
        def check():
            assert self.process.poll() is None, self.log[-20:]
            return condition()

        return until(check, context=lambda: "\n".join(map(json.dumps, self.log[-20:])))

    def get(self, path):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.origin + path) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def metric(self, name, **labels):
        wanted = ",".join(f'{label}="{value}"' for label, value in sorted(labels.items()))
        found = re.search(rf"^headwater_{name}{{{re.escape(wanted)}}} (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else 0

    def settle(self, schedule):
        """Waits for an idle tick that began after now."""
        idle = self.metric("ticks_total", schedule=schedule, outcome="idle")
        self.until(lambda: self.metric("ticks_total", schedule=schedule, outcome="idle") >= idle + 2)
