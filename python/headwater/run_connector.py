"""`python -m headwater.run_connector MODULE:CLASS` serves a connector that is built on the SDK."""

import pkgutil
import sys
from typing import TYPE_CHECKING

from headwater.wire import Channel, Error, Json, serve

if TYPE_CHECKING:
    from headwater.sdk.server import Server


def _load(reference: str) -> "Server":
    """Not at the top of the file: an import may print or fail, and that must happen inside a request."""
    from headwater.sdk import Connector
    from headwater.sdk.server import Server

    kind = pkgutil.resolve_name(reference)
    if not (isinstance(kind, type) and issubclass(kind, Connector)):
        raise Error(f"`{reference}` is not a subclass of headwater.sdk.Connector")
    return Server(kind)


def main(reference: str) -> None:
    server: Server | None = None

    def answer(method: str, params: Json, channel: Channel) -> Json:
        nonlocal server
        server = server or _load(reference)
        return server.answer(method, params, channel.progress)

    serve(answer)
    if server is not None:
        server.close()


if __name__ == "__main__":
    main(sys.argv[1])
