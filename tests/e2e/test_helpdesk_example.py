"""examples/helpdesk, as its README tells it."""

import re
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, Project
from runtimes import tsc


@pytest.fixture(scope="module")
def helpdesk(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("helpdesk")
    leftovers = shutil.ignore_patterns("lake", ".headwater", "headwater.lock")
    project = Project(shutil.copytree(ROOT / "examples/helpdesk", tmp_path / "examples/helpdesk", ignore=leftovers))
    (tmp_path / "connectors").symlink_to(ROOT / "connectors")
    with subprocess.Popen([sys.executable, project.root / "api.py", "0"], stdout=subprocess.PIPE, text=True) as api:
        project.env |= {
            "DESK_URL": api.stdout.readline().strip(),
            "UV_CONSTRAINT": str(ROOT / "requirements/connectors.txt"),
        }
        try:
            project.cli("install")
            project.run()
            yield project
        finally:
            api.kill()


def test_it_goes_from_an_api_and_a_tap_through_four_languages(helpdesk):
    assert helpdesk.rows("from marts.invoices order by 1") == [("Alder Cafe", 28000), ("Birch Books", 1750)]
    trace = helpdesk.cli("trace", "marts.invoices.total_cents").stdout
    assert set(re.findall(r"raw\.\w+\.\w+", trace)) == {
        "raw.tickets.minutes",
        "raw.tickets.subject",
        "raw.accounts.plan",
    }
    helpdesk.cli("types", "--check")
    assert tsc(helpdesk) == ""


def test_the_api_passes_the_acceptance_suite(helpdesk):
    checks = helpdesk.json("connector", "test", "desk")["checks"]
    assert {c["name"] for c in checks if c["status"] == "passed"} >= {"options", "redaction", "schema", "cursor"}


@pytest.mark.long
def test_a_new_price_builds_just_the_marts(helpdesk):
    prices = helpdesk.root / "models/marts/_prices.ts"
    prices.write_text(prices.read_text().replace("50n", "60n"))
    built = {name for name, node in helpdesk.run().items() if node["status"] == "built" and not name.startswith("raw.")}
    assert built == {"marts.charges", "marts.invoices"}
    assert helpdesk.rows("select max(total_cents), min(total_cents) from marts.invoices") == [(28000, 2100)]
