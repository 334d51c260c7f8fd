"""A help desk's API on this machine, which serves data/tickets.json two at a time.

usage: api.py [PORT]
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

TICKETS = Path(__file__).parent / "data/tickets.json"


class Desk(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] != "Bearer example-token":
            self.send_error(401)
            return
        query = dict(parse_qsl(urlsplit(self.path).query))
        tickets = [t for t in json.loads(TICKETS.read_text()) if t["updated_at"] > query.get("updated_after", "")]
        end = int(query.get("start", 0)) + 2
        link = "/tickets?" + urlencode({**query, "start": end}) if end < len(tickets) else None
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"results": tickets[end - 2 : end], "next": link}).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8765), Desk)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
