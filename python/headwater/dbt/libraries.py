"""The libraries that a dbt project needs."""

from headwater import libraries
from headwater.dbt.problems import Problem

JINJA = {"jinja2": "jinja2>=3.1.6,<4", "yaml": "pyyaml>=6", "pytz": "pytz"}
FRAMES = {"duckdb": "duckdb==1.5.5", "pandas": "pandas>=2", "pyarrow": "pyarrow>=15", "pytz": JINJA["pytz"]}


def provide(wanted: dict[str, str], uv: str) -> None:
    try:
        libraries.provide(wanted, uv)
    except libraries.NotInstalled as failure:
        advice = "install them there, or name another Python in HEADWATER_PYTHON"
        raise Problem(str(failure), kind="helper", help=advice, notes=failure.printed) from None
