"""A real Kafka broker on loopback, from the jars that mk/connectors.mk downloads."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import CACHE, HOST, free_port, serve

SETTINGS = """
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{host}:{port},CONTROLLER://{host}:{controller}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{host}:{controller}
log.dirs={data}
num.partitions=2
auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.cleaner.dedupe.buffer.size=2000000
broker.session.timeout.ms=120000
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
"""


def _java() -> list[str]:
    chosen = os.environ.get("HEADWATER_KAFKA_JARS")
    folders = [Path(chosen)] if chosen else sorted(CACHE.glob("kafka-*[0-9]"))
    if not folders:
        raise RuntimeError("the Kafka broker is not installed: run `make kafka`")
    small = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    return ["setpriv", "--pdeathsig=KILL", "java", *small, "-cp", f"{folders[-1]}/*"]


@contextmanager
def kafka_server(more_settings: str = "") -> Iterator[str]:
    """Yields HOST:PORT."""
    with tempfile.TemporaryDirectory() as folder:

        def command(port: int) -> list[str]:
            settings = Path(folder, "server.properties")
            text = SETTINGS + more_settings
            settings.write_text(text.format(host=HOST, port=port, controller=free_port(), data=f"{folder}/{port}"))
            storage = ["kafka.tools.StorageTool", "format", "--cluster-id", "headwater", "--config", str(settings)]
            subprocess.run([*_java(), *storage], check=True, capture_output=True)
            return [*_java(), "kafka.Kafka", str(settings)]

        with serve(command, lambda port: socket.create_connection((HOST, port)).close(), Path(folder)) as port:
            yield f"{HOST}:{port}"
