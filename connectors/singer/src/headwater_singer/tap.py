"""Starts a tap, and passes on the lines that it prints."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import IO, Any

from headwater.sdk import Error, json_text

_LINES_SHOWN = 12
_LONGEST_SHOWN = 1000


class TapFailure(Error):
    """The tap itself went wrong, and might not with fewer streams."""


def excerpt(line: bytes) -> str:
    """Whole or not at all: Headwater could not tell that a part of it is a secret."""
    return line.decode(errors="replace").strip() if len(line) <= _LONGEST_SHOWN else "(a long line)"


def _command(options: Mapping[str, Any]) -> list[str]:
    command: list[str] = list(options.get("command", []))
    folder = Path(options["tap"], "bin") if "tap" in options else None
    taps = sorted(path.name for path in folder.glob("tap[-_]*")) if folder else []
    if not command and folder is None:
        raise Error("the connection names no tap", help="add `tap:` with its package, or `command:` with its program")
    if not command and len(taps) != 1:
        found = f"several taps: {', '.join(taps)}" if taps else "no program named `tap-…`"
        raise Error(f"the packages of `tap:` have {found}", help="name the program with `command:`")
    name, *arguments = command or taps
    program = (folder and shutil.which(name, path=folder)) or shutil.which(name)
    if program is None:
        raise Error(f"there is no program `{name}`", help="check `command:`, or name the tap's package with `tap:`")
    return [program, *arguments]


class Tap:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._command = _command(options)
        self._config = options.get("config") or {}
        if not isinstance(self._config, dict):
            raise Error("`config` is not a map")
        self.name = Path(self._command[0]).name
        self.catalog_flag: str = options.get("catalog_flag", "--catalog")
        self.identity = json.dumps([self._command, self._config, self.catalog_flag])

    def lines(
        self, arguments: list[str], files: Mapping[str, Any], parent: Path | None, progress: Callable[[], None]
    ) -> Generator[bytes, None, None]:
        """Each of `files` is passed as JSON, after its flag. A failure is raised after the last line."""
        # Only its owner can enter the folder, and the configuration holds secrets.
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            command = [*self._command, *arguments]
            for number, (flag, content) in enumerate({"--config": self._config, **files}.items()):
                path = Path(folder, f"{number}.json")
                path.write_text(json_text(content), encoding="utf-8")
                command += [flag, str(path)]
            # That path leads to Headwater's own package, and nothing of the tap's.
            environment = {
                name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONSAFEPATH")
            }
            process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            assert process.stdout is not None and process.stderr is not None
            log: deque[bytes] = deque(maxlen=_LINES_SHOWN)
            logger = threading.Thread(target=_keep_log, args=(process.stderr, log, progress), daemon=True)
            logger.start()
            try:
                for line in process.stdout:
                    progress()
                    yield line
                status = process.wait()
            finally:
                process.kill()
                process.wait()
            logger.join(1)
        if status != 0:
            how = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
            raise TapFailure(f"{self.name} {how}", details=[f"it printed: {excerpt(line)}" for line in list(log)])


def _keep_log(stream: IO[bytes], log: deque[bytes], progress: Callable[[], None]) -> None:
    for line in stream:
        progress()
        if line.strip():
            log.append(line)
