"""Fuzzes the reader of headwater.lock, which is in Python. Takes libFuzzer's arguments."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["headwater"]):
    from headwater.packages.lock import read_lock
    from headwater.packages.tools import Refusal


def fuzz(path, data):
    path.write_bytes(data)
    try:
        lock = read_lock(path)
    except Refusal:
        return
    path.write_text(lock.text(), encoding="utf-8")
    assert read_lock(path) == lock


with tempfile.TemporaryDirectory() as folder:
    atheris.Setup(sys.argv, lambda data: fuzz(Path(folder, "headwater.lock"), data))
    atheris.Fuzz()
