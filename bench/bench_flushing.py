"""What flushing the lake's files before each commit costs: a first run, against one whose flushes do nothing."""

import subprocess
import tempfile
from pathlib import Path

from measure import PROGRAM, Sample, generate, options, remove, report_ratio, side_by_side, timed

# The catalog's own flushes stay, since it always had them.
NO_FLUSH = r"""
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int fsync(int file) {
  char link[64], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/lake/data")) return 0;
  return syscall(SYS_fsync, file);
}
int sync_file_range(int file, long from, long bytes, unsigned flags) { return 0; }
"""


def first_run(project: Path, preload: Path | str = "") -> Sample:
    remove(project / "lake", project / ".headwater")
    subprocess.run(["sync"], check=True)
    return timed([PROGRAM, "run"], cwd=project, env={"LD_PRELOAD": str(preload)})


def main() -> None:
    arguments = options(__doc__, models=200, rows=20_000_000).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        library, large = Path(scratch, "no_flush.so"), Path(scratch, "large")
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=NO_FLUSH.encode(), check=True)
        (large / "models").mkdir(parents=True)
        (large / "headwater.yml").write_text("name: bench\n")
        (large / "models/t.sql").write_text(f"select i, hash(i) as h from range({arguments.rows}) r(i)")
        projects = {
            f"{arguments.models:,} small models": generate(Path(scratch, "many"), arguments.models),
            f"one table of {arguments.rows:,} rows": large,
        }
        for what, project in projects.items():
            compare(what, project, library, arguments.repeats)


def compare(what: str, project: Path, library: Path, repeats: int) -> None:
    flushed, unflushed = side_by_side(lambda: first_run(project), lambda: first_run(project, library), repeats=repeats)
    report_ratio(f"Flushing {what}, against no flush", flushed, unflushed, 1.2)


if __name__ == "__main__":
    main()
