"""How soon the explorer shows a large project, lights up a column and answers a draft."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from explorer import Server, chromium, serve
from measure import generate, report
from playwright.sync_api import Browser, Page

SAMPLES = 7

# From the click until the frame that shows its lines has been painted.
CLICK_COLUMN = """async () => {
  const rows = document.querySelectorAll(".card.selected [data-column]");
  const start = performance.now();
  rows[Math.min(3, rows.length - 1)].click();
  do await new Promise(requestAnimationFrame); while (!document.querySelector("[data-role=selected]"));
  await new Promise((painted) => setTimeout(painted));
  return (performance.now() - start) / 1000;
}"""


def first_view(browser: Browser, url: str) -> tuple[Page, float]:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function("() => document.querySelector('.card')", polling=10)
    return page, time.perf_counter() - start


def highlight(page: Page, server: Server, model: str) -> float:
    page.goto(server.url(relation=model))
    page.locator(f'.card.selected[data-relation="{model}"] .type:not(:empty)').first.wait_for()
    page.wait_for_timeout(500)  # a person reads the columns before choosing one
    return float(page.evaluate(CLICK_COLUMN))


def draft(server: Server, model: str) -> float:
    """A draft that adds a column, so that whatever reads the model is bound again."""
    sql = server.post("relations", names=[model])["relations"][0]["sql"]
    start = time.perf_counter()
    answer = server.post("draft", model=model, sql=f"select *, 1 as added from ({sql}\n)")
    seconds = time.perf_counter() - start
    assert answer["bound"], answer
    return seconds


def show(what: str, samples: list[float], limit: float | None) -> None:
    median = statistics.median(samples)
    measured = f"{median * 1000:.0f} ms" + (f" (slowest {max(samples) * 1000:.0f} ms)" if len(samples) > 1 else "")
    report(what, measured, f"under {limit * 1000:.0f} ms" if limit else "none", limit is None or median < limit)


def measure(browser: Browser, models: int, has_targets: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = generate(Path(folder, "project"), models)
        start = time.perf_counter()
        with serve("--project", project) as server:
            started = time.perf_counter() - start
            names = [node["name"] for node in server.get("project")["nodes"] if node["kind"] == "model"]
            chosen = names[len(names) // (2 * SAMPLES) :: max(1, len(names) // SAMPLES)]
            page, opened = first_view(browser, server.url())
            highlights = [highlight(page, server, model) for model in chosen]
            page.close()
            first_draft = draft(server, names[0])
            drafts = [draft(server, model) for model in chosen]
    for what, samples, limit in [
        ("`serve` ready, with no cache", [started], None),
        ("first usable view", [opened], 2.0),
        ("column highlighted", highlights, 0.1),
        ("first draft", [first_draft], None),
        ("draft answered", drafts, 0.2),
    ]:
        show(f"Explorer, {models:,} models: {what}", samples, limit if has_targets else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--large", type=int, default=10000, help="a second size, with no targets; 0 skips it")
    arguments = parser.parse_args()
    with chromium() as browser:
        measure(browser, arguments.models, has_targets=True)
        if arguments.large:
            measure(browser, arguments.large, has_targets=False)


if __name__ == "__main__":
    main()
