"""What the explorer's browser tests share: ways to find and read things in the page."""

import time
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect

TIMEOUT_MS = 60_000

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def new_page(browser, width=1800, height=1400):
    """Large enough that every card is in sight, since only those are drawn."""
    permissions = ["clipboard-read", "clipboard-write"]
    context = browser.new_context(viewport={"width": width, "height": height}, permissions=permissions)
    context.set_default_timeout(TIMEOUT_MS)
    opened = context.new_page()
    errors = []
    opened.on("pageerror", errors.append)
    yield opened
    context.close()
    assert errors == []


def card(page, name):
    return page.locator(f'.card[data-relation="{name}"]')


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def eventually(page, read, is_ready):
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while not is_ready(value := read()) and time.monotonic() < deadline:
        page.wait_for_timeout(50)
    return value


def expect_lit(page, selector, expected):
    """Waits until the rows that match are exactly these: each as its table, and its column if it has one."""
    names = "rows => rows.map(r => [r.closest('.card').dataset.relation, r.dataset.column].filter(Boolean).join('.'))"
    found = eventually(page, lambda: set(page.locator(selector).evaluate_all(names)), expected.__eq__)
    assert found == expected


def copy_with(page, label):
    page.evaluate("navigator.clipboard.writeText('')")
    button(page, label).click()
    return eventually(page, lambda: page.evaluate("navigator.clipboard.readText()"), bool)


def type_draft(page, sql):
    page.get_by_label("Draft SQL").fill(sql)


def open_offline(page, file, **route):
    """Returns the requests that the page then makes, every one of which is refused."""
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: request.url.startswith(("data:", file.as_uri())) or requests.append(request.url))
    page.goto(f"{file.as_uri()}#{urlencode(route)}")
    return requests
