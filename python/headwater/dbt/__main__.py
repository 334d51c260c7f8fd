"""`python -m headwater.dbt` answers the requests of src/project/dbt/helper.cpp until its input ends."""

from headwater.dbt.channel import Channel, Stopped
from headwater.dbt.libraries import JINJA, provide
from headwater.dbt.problems import Json, Problem


def main() -> None:
    channel = Channel()
    opening = channel.receive()
    requests = None
    while opening is not None and (request := channel.receive()) is not None:
        reply: Json = {}
        try:
            if requests is None:
                provide(JINJA, opening["uv"])
                from headwater.dbt.requests import Requests

                requests = Requests(opening, channel.ask)
            reply["result"] = requests.answer(request)
        except Stopped:
            pass
        except Problem as problem:
            reply["problem"] = requests.describe(problem) if requests else problem.as_json(0, 0)
        channel.send({**reply, "secrets": sorted(requests.files.secrets) if requests else []})


main()
