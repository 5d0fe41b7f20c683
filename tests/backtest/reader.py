"""What a reader of the report does, and how it writes a time."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

CHOSEN = "[aria-selected=true]"
PHONE = 375, 700
TAG = '</script><img src=x onerror="document.title=1"><!--$data&to=#%'
_PREFIXES = {prefix: f"e{3 * n}" for n, prefix in enumerate("fpnµm kMGT", -5) if n}
_SPELLINGS = _PREFIXES | {",": "", **dict(zip("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", strict=True))}


def number(text):
    return float(text.replace("×10", "e").translate(str.maketrans(_SPELLINGS)))


def view(browser):
    return [browser.texts(each) for each in ("#stream-name", "#range", f"[role=listbox] {CHOSEN}")]


def focused(browser):
    return browser.evaluate("document.activeElement.closest('[id]').id")


def in_sight(browser, selector):
    """Whether all of it can be seen, in the window and in any list that holds it."""
    return browser.evaluate(f"inSight(document.querySelector({json.dumps(selector)}))")


def check_on_a_phone(browser):
    """Nothing is too wide or too faint, and Tab shows each stop and comes to an end. Gives them."""
    assert browser.evaluate("tooWide()") == []
    assert [each for each in browser.evaluate("contrasts()") if each[1] < 4.5] == []
    browser.evaluate("document.getElementById('skip').focus()")
    stops = []
    browser.press("Tab")
    while browser.evaluate("document.activeElement.closest('main') !== null"):
        stops.append(focused(browser))
        assert browser.evaluate("showsFocus()"), stops
        assert len(stops) < 25
        browser.press("Tab")
    return stops


def clock_text(timestamp, zone="UTC"):
    return f"{datetime.fromisoformat(timestamp).astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M %Z}"


def tooltip(browser):
    title, *cells = browser.text("#tooltip").split("\n")
    return title, dict(zip(cells[::2], cells[1::2], strict=False))


def choose_incident(browser, search):
    browser.enter("#search", search)
    browser.click("#incident-list .row")


def choose_stream(browser, search):
    browser.click("#streams-tab")
    browser.enter("#search", search)
    browser.click("#stream-list .row")
