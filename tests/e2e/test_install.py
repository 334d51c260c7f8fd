"""The program as pip installs it, outside the checkout."""

import subprocess
import sys

import pytest
from harness import ROOT

pytestmark = pytest.mark.long

SYSTEM_LIBRARIES = (
    "linux-vdso",
    "ld-linux",
    "libc.",
    "libm.",
    "libdl.",
    "librt.",
    "libpthread.",
    "libgcc_s.",
    "libstdc++.",
)


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "folder", "git"])
def test_it_works_in_an_empty_environment(tmp_path, source):
    requirement = {"folder": ROOT, "git": f"git+file://{ROOT}"}.get(source)
    if requirement is None:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("headwater-*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(tmp_path / "env/bin/pip", "install", requirement)

    program = tmp_path / "env/bin/headwater"
    for line in run("ldd", program).splitlines():
        assert str(tmp_path) in line or any(name in line for name in SYSTEM_LIBRARIES), line
    (licenses,) = tmp_path.glob("env/lib/*/site-packages/headwater-*.dist-info/licenses")
    assert {file.name for file in licenses.iterdir()} == {"LICENSE", "NOTICE.md", "THIRD_PARTY.txt"}
    notices = (licenses / "THIRD_PARTY.txt").read_text()
    for name in ("Stichting DuckDB Foundation", "zstd, inside DuckDB", "yaml-cpp", "simdjson", "react-dom", "SIL Open"):
        assert name in notices
    bare = {"env": {"HOME": str(tmp_path / "home")}, "cwd": tmp_path}
    for command in (["init"], ["run"], ["docs", "--out", "site.html"]):
        run(program, *command, **bare)
    assert run(program, "query", "select count(*) as n from marts.orders", "--format", "csv", **bare) == "n\n5\n"
    assert not (tmp_path / "home/.duckdb/extensions").exists()
    run(tmp_path / "env/bin/python", "-c", "import headwater", **bare)
