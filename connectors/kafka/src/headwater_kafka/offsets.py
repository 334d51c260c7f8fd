"""Where a read starts in each partition, and what has gone missing since the last one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from headwater.sdk import Error, ReadRequest


@dataclass(frozen=True)
class Extent:
    """The offsets of a topic that exist, or that are wanted, by partition."""

    topic: str
    id: str | None
    """What tells it from an earlier topic of its name. Brokers before Kafka 2.8 have none."""
    offsets: Mapping[int, range]

    def state(self) -> str:
        ends = {partition: offsets.stop for partition, offsets in sorted(self.offsets.items())}
        return json.dumps({"topic": self.topic, "offsets": ends, "id": self.id})


def unread(held: Extent, request: ReadRequest) -> Extent:
    """What follows the stored offsets. Messages that can no longer be read are an error, or else a warning."""
    stored = json.loads(request.state) if request.state else {}
    if stored.get("topic") != held.topic:
        return held
    # A partition that was added since began at 0.
    starts = dict.fromkeys(held.offsets, 0) | {int(partition): at for partition, at in stored["offsets"].items()}
    has_other_id = held.id is not None and stored.get("id") not in (None, held.id)
    if has_other_id or starts.keys() != held.offsets.keys():
        _lost(request, f"`{held.topic}` was deleted and created again, so any unread messages of the old one are lost")
        return held
    wanted = {}
    for partition, offsets in held.offsets.items():
        start = starts[partition]
        wanted[partition] = range(start, offsets.stop) if offsets.start <= start <= offsets.stop else offsets
        if start < offsets.start:
            cause = f"were deleted before they were read: offsets {start} to {offsets.start - 1}"
        elif start > offsets.stop:
            cause = f"were read from an earlier topic: the next offset is {start}, and it ends at {offsets.stop}"
        else:
            continue
        _lost(request, f"messages of partition {partition} of `{held.topic}` {cause}")
    return Extent(held.topic, held.id, wanted)


def _lost(request: ReadRequest, problem: str) -> None:
    if not request.options.get("skip_lost"):
        raise Error(problem, help="to keep the table and go on from the oldest message there is, set `skip_lost: true`")
    request.warn(problem, "`skip_lost` is set, so the read went on from the oldest message there is")
