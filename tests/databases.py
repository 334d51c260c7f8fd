"""The two databases that are files, with the interface of `servers.Database`, and a connection that breaks."""

import json
import socket
import sqlite3
import threading
from contextlib import closing, suppress

from harness import stock_duckdb
from servers import HOST


class DatabaseFile:
    def __init__(self, connector, path):
        self.connector = connector
        self.path = path

    def yaml(self, **changes):
        return json.dumps({"connector": self.connector, "path": str(self.path)} | changes)

    def connect(self):
        return sqlite3.connect(self.path) if self.connector == "sqlite" else stock_duckdb(database=str(self.path))

    def execute(self, statements):
        with closing(self.connect()) as connection:
            (connection.executescript if self.connector == "sqlite" else connection.execute)(statements)

    def rows(self, query):
        with closing(self.connect()) as connection:
            return connection.execute(query).fetchall()


def connect(project, database, more="", **changes):
    """Gives the project the connection `db`. `more` is the rest of headwater.yml."""
    project.env["HEADWATER_RETRY_DELAY_MS"] = "10"
    return project.write({"headwater.yml": f"name: test\nconnections:\n  db: {database.yaml(**changes)}\n{more}"})


class BrokenLink:
    """Relays connections to a server, and cuts the first one on which the client sends `marker`.

    With `after`, the server gets that message and acts on it, and only its reply is lost. With `lasting`, no later
    message gets through on any connection.
    """

    def __init__(self, port, marker, after, lasting=False):
        self.server_port = port
        self.marker = marker
        self.after = after
        self.lasting = lasting
        self.cuts = 0
        self.listener = socket.create_server((HOST, 0))
        self.port = self.listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.create_connection((HOST, self.server_port))
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                deaf = threading.Event()
                threading.Thread(target=self._requests, args=(client, server, deaf), daemon=True).start()
                threading.Thread(target=self._replies, args=(client, server, deaf), daemon=True).start()

    def _requests(self, client, server, deaf):
        sent = b""
        with client, server, suppress(OSError):
            while (data := client.recv(1 << 16)) and not (self.cuts and self.lasting):
                if not self.cuts:
                    sent += data
                    if self.marker.search(sent):
                        self.cuts += 1
                        deaf.set()
                        if not self.after:
                            break
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def _replies(self, client, server, deaf):
        with suppress(OSError):
            while (data := server.recv(1 << 16)) and not deaf.is_set():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)
