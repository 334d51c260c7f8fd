"""An editor for `headwater lsp`, on pytest-lsp's client, which holds every message against the specification."""

import asyncio
import os
import time
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest_lsp
from harness import PROGRAM
from lsprotocol import converters, types

CONVERTER = converters.get_converter()
PATIENCE = 60
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    """Paths are the project's. A place is a path and a piece of its text, with `|` at the cursor."""

    def __init__(self, root, *arguments, encoding="utf-16", client="neovim@v0.11.0", folder=None, env=None):
        self.root = Path(root)
        self.texts = {}
        self.versions = {}
        self.loop = asyncio.new_event_loop()
        command = [str(PROGRAM), "lsp", *map(str, arguments)]
        config = pytest_lsp.ClientServerConfig(command, server_env=os.environ | (env or {}))
        self.client = self.wait(config.start())
        self.client.feature("client/registerCapability")(lambda params: None)
        capabilities = pytest_lsp.client_capabilities(client)
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
        params = types.InitializeParams(capabilities, root_uri=Path(folder or root).as_uri())
        self.encoding = self.wait(self.client.initialize_session(params)).capabilities.position_encoding

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.wait(self.client.shutdown_session())
        status = self.client._server.returncode
        self.wait(self.client.stop())
        self.loop.close()
        assert status == 0

    def wait(self, work):
        return self.loop.run_until_complete(asyncio.wait_for(work, PATIENCE))

    def uri(self, path):
        return (self.root / path).as_uri()

    def path(self, uri):
        return str(Path(unquote(urlparse(uri).path)).relative_to(self.root))

    def text(self, path):
        return self.texts[path] if path in self.texts else (self.root / path).read_bytes().decode()

    def position(self, text, offset):
        codec, width = CODECS[self.encoding]
        line = text[:offset].rsplit("\n", 1)[-1]
        return {"line": text.count("\n", 0, offset), "character": len(line.encode(codec)) // width}

    def offset(self, text, position):
        codec, width = CODECS[self.encoding]
        lines = text.split("\n")
        before = lines[position["line"]].encode(codec)[: position["character"] * width].decode(codec)
        return sum(len(line) + 1 for line in lines[: position["line"]]) + len(before)

    def covered(self, path, where):
        text = self.text(path)
        return text[self.offset(text, where["start"]) : self.offset(text, where["end"])]

    def notify(self, method, **params):
        async def send():
            self.client.protocol.notify(method, CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2]))

        self.wait(send())

    def start(self, method, id=None, **params):
        async def send():
            typed = CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2])
            return [asyncio.ensure_future(self.client.protocol.send_request_async(method, typed, id))]

        return self.wait(send())[0]

    def request(self, method, **params):
        return CONVERTER.unstructure(self.wait(self.start(method, **params)))

    def open(self, path, text=None):
        self.texts[path] = self.text(path) if text is None else text
        self.versions[path] = 1
        document = {"uri": self.uri(path), "languageId": "sql", "version": 1, "text": self.texts[path]}
        self.notify("textDocument/didOpen", textDocument=document)

    def close(self, *paths):
        for path in paths or list(self.texts):
            del self.texts[path]
            self.notify("textDocument/didClose", textDocument={"uri": self.uri(path)})

    def replace(self, path, old, new):
        """As one incremental change."""
        if path not in self.texts:
            self.open(path)
        text = self.texts[path]
        start = text.index(old)
        where = {"start": self.position(text, start), "end": self.position(text, start + len(old))}
        self.texts[path] = text.replace(old, new, 1)
        self.versions[path] += 1
        document = {"uri": self.uri(path), "version": self.versions[path]}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"range": where, "text": new}])

    def place(self, path, piece):
        text = self.text(path)
        offset = text.index(piece.replace("|", "")) + piece.index("|")
        return {"textDocument": {"uri": self.uri(path)}, "position": self.position(text, offset)}

    def at(self, method, path, piece, **more):
        return self.request(f"textDocument/{method}", **self.place(path, piece), **more)

    def actions(self, path, piece):
        place = self.place(path, piece)
        where = {"start": place["position"], "end": place["position"]}
        found = self.request(
            "textDocument/codeAction", textDocument=place["textDocument"], range=where, context={"diagnostics": []}
        )
        return {action["title"]: action for action in found}

    def diagnostics(self):
        """By path. The server publishes before it answers, so after any request they are of the latest edit."""
        self.request("textDocument/codeLens", textDocument={"uri": self.uri("README.md")})
        return {self.path(uri): CONVERTER.unstructure(found) for uri, found in self.client.diagnostics.items() if found}

    def problems(self):
        """Each as its file, its code and the text that it marks."""
        return sorted(
            (path, one["code"], self.covered(path, one["range"]))
            for path, found in self.diagnostics().items()
            for one in found
        )

    def until(self, read, expected):
        deadline = time.monotonic() + PATIENCE
        while (found := read()) != expected and time.monotonic() < deadline:
            time.sleep(0.1)
        assert found == expected, found

    def edited(self, change):
        """The new text of each file that a WorkspaceEdit changes. None for one that it moves away."""
        texts = {}
        steps = change.get("documentChanges") or [
            {"textDocument": {"uri": uri}, "edits": edits} for uri, edits in change["changes"].items()
        ]
        for step in steps:
            if step.get("kind") == "rename":
                old = self.path(step["oldUri"])
                texts |= {self.path(step["newUri"]): texts.get(old) or self.text(old), old: None}
                continue
            path = self.path(step["textDocument"]["uri"])
            text = original = self.text(path)
            for edit in reversed(step["edits"]):
                start, end = (self.offset(original, edit["range"][side]) for side in ("start", "end"))
                text = text[:start] + edit["newText"] + text[end:]
            texts[path] = text
        return texts
