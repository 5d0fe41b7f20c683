"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import select
import shutil
import signal
import subprocess
from base64 import b64decode

PATIENCE = 60
# The shell is Chromium without its windows, and starts in a fraction of the time.
CHROMIUM = shutil.which("chromium-headless-shell") or "chromium"
_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--hide-scrollbars",
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
# What the browser itself needs to act on a key.
_KEYS = {
    "Tab": {"windowsVirtualKeyCode": 9},
    "Enter": {"windowsVirtualKeyCode": 13, "text": "\r"},
    "ArrowUp": {"windowsVirtualKeyCode": 38},
}


class Browser:
    """One tab. `problems` collects its errors and warnings, and `requests` what it loads."""

    def __init__(self, program, profile):
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
        self._process = subprocess.Popen(
            [*command, *_FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        self._unread, self._calls, self._session = b"", 0, {}
        self.problems, self.requests, self._loaded = [], [], False
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize()

    def close(self):
        os.killpg(self._process.pid, signal.SIGTERM)  # The program may be a script that starts it.
        self._process.communicate(timeout=PATIENCE)

    def call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def resize(self, width=1400, height=1300, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def open(self, path, fragment=""):
        """Loads the page afresh, even if it is the one that is open."""
        for url in ("about:blank", path.resolve().as_uri() + fragment):
            self.requests, self._loaded = [], False
            self.call("Page.navigate", url=url)
            while not self._loaded:
                self._receive()
        self.call("Page.resetNavigationHistory")  # A full one drops entries that Back needs.
        self.settle()

    def settle(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def back(self):
        wait = "addEventListener('hashchange', () => done())"
        self.evaluate(f"new Promise((done) => {{ {wait}; history.back() }})")
        self.settle()

    def wait_for(self, condition):
        self.evaluate(
            f"new Promise((done) => {{ const id = setInterval(() => ({condition})"
            " && done(clearInterval(id)), 10) })"
        )

    def evaluate(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...{_all(selector)}].map((each) => each.innerText)")

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector):
        return self.evaluate(f"{_all(selector)}[0].getBoundingClientRect().toJSON()")

    def hover(self, selector, across=0.5):
        self._mouse("mouseMoved", selector, across, button="none")

    def drag(self, selector, start, end):
        """From one share of the element's width to another."""
        self._mouse("mousePressed", selector, start, clickCount=1)
        self._mouse("mouseMoved", selector, end, buttons=1)
        self._mouse("mouseReleased", selector, end, clickCount=1)

    def click(self, selector):
        self.drag(selector, 0.5, 0.5)

    def tap(self, selector, across=0.5):
        place = self._place(selector, across)
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[place])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.settle()

    def press(self, *keys, shift=False):
        for key in keys:
            details = {"key": key, "modifiers": 8 * shift, **_KEYS.get(key, {})}
            self.call("Input.dispatchKeyEvent", type="keyDown", **details)

    def enter(self, selector, value):
        self.evaluate(
            f"Object.assign({_all(selector)}[0], {json.dumps({'value': value})})"
            ".dispatchEvent(new Event('input', { bubbles: true }))"
        )

    def screenshot(self):
        return b64decode(self.call("Page.captureScreenshot")["data"])

    def _mouse(self, kind, selector, across, **details):
        place = self._place(selector, across)
        self.call("Input.dispatchMouseEvent", type=kind, **place, **{"button": "left", **details})

    def _place(self, selector, across):
        self.evaluate(f"{_all(selector)}[0].scrollIntoView({{ block: 'nearest' }})")
        box = self.box(selector)
        return {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}

    def _receive(self):
        answers = self._process.stdout
        while b"\0" not in self._unread:
            assert select.select([answers], [], [], PATIENCE)[0], "Chromium does not answer"
            data = os.read(answers.fileno(), 1 << 20)
            assert data, "Chromium has exited"
            self._unread += data
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        match message.get("method"):
            case "Page.loadEventFired":
                self._loaded = True
            case "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
            case "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded":
                self.problems.append(message["params"])
        return message


def _all(selector):
    return f"document.querySelectorAll({json.dumps(selector)})"
