"""`python -m headwater.cron` answers one request of src/watch/cron.cpp."""

import itertools
import json
import sys
import zoneinfo
from datetime import datetime

from headwater.libraries import NotInstalled, provide

TIMES = 200


def zone_named(name: str) -> zoneinfo.ZoneInfo:
    """DuckDB, which has checked the name, ignores its case."""
    try:
        return zoneinfo.ZoneInfo(name)
    except zoneinfo.ZoneInfoNotFoundError:
        return zoneinfo.ZoneInfo(
            {known.lower(): known for known in zoneinfo.available_timezones()}.get(name.lower(), name)
        )


def answer(cron: str, timezone: str, after: int) -> dict[str, object]:
    import cronsim

    try:
        times = cronsim.CronSim(cron, datetime.fromtimestamp(after, zone_named(timezone)))
    except cronsim.CronSimError as problem:
        return {"error": str(problem).lower()}
    seconds = [int(time.timestamp()) for time in itertools.islice(times, TIMES)]
    later = [second for second in seconds if second > after]
    return {"times": later} if later else {"error": "it never comes due"}


def main() -> None:
    request = json.load(sys.stdin)
    try:
        provide({"cronsim": "cronsim>=2.7,<3"}, request["uv"])
        print(json.dumps(answer(request["cron"], request["timezone"], request["after"])))
    except (NotInstalled, zoneinfo.ZoneInfoNotFoundError) as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
