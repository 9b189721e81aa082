"""Drives a headless Chromium over its DevTools pipe, with real mouse and key events."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
from pathlib import Path
from typing import Any

from lab import PATIENCE, eventually

CHROMIUM = shutil.which("chromium")
OPTIONS = """
    --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-extensions --disable-dev-shm-usage
    --no-proxy-server --remote-debugging-pipe
""".split()
NO_LOOKUPS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Browser:
    """One tab. `complaints` gathers its exceptions and errors, and `requests` every URL it asks."""

    def __init__(self, profile: Path) -> None:
        options = [*OPTIONS, NO_LOOKUPS, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            options.append("--no-sandbox")
        # Chromium wants the pipe's ends as descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", str(CHROMIUM), *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env={**os.environ, "HOME": str(profile)},
        )
        self.unread = b""
        self.calls = 0
        self.session: dict[str, str] = {}
        self.complaints: list[str] = []
        self.requests: list[str] = []
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Log", "Network", "Runtime"):
            self.call(f"{domain}.enable")
        self.resize(1440, 900)

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            piece = self.process.stdout.read(1 << 20)
            assert piece, "Chromium has gone"
            self.unread += piece
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def note(self, method: str, details: Any) -> None:
        if method == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif method == "Runtime.exceptionThrown":
            self.complaints.append(json.dumps(details["exceptionDetails"]))
        elif method == "Log.entryAdded" and details["entry"]["level"] == "error":
            self.complaints.append(f"{details['entry']['text']} {details['entry'].get('url')}")

    def call(self, method: str, **arguments: object) -> Any:
        assert self.process.stdin
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": arguments, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            self.note(message.get("method"), message.get("params"))
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def resize(self, width: int, height: int) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def open(self, url: str) -> None:
        self.call("Page.navigate", url=url)

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply["exceptionDetails"]
        return reply["result"].get("value")

    def each(self, selector: str, script: str) -> list[Any]:
        """The value of `script` for each element `e` that the selector matches."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return list(self.evaluate(f"{found}.map(e => {script})"))

    def texts(self, selector: str) -> list[str]:
        return self.each(selector, "e.textContent")

    def count(self, selector: str) -> int:
        return len(self.each(selector, "0"))

    def wait_for(self, selector: str, text: str = "") -> None:
        eventually(
            lambda: any(text in shown for shown in self.texts(selector)),
            f"the page has {selector} {text}",
            period=0.1,
        )

    def middle(self, selector: str, text: str = "") -> tuple[float, float]:
        """Of the first element that matches and holds `text`, scrolled into view."""
        self.wait_for(selector, text)
        x, y = self.evaluate(f"""{{
            const e = [...document.querySelectorAll({json.dumps(selector)})]
                .find(e => e.textContent.includes({json.dumps(text)}));
            e.scrollIntoView({{block: "nearest"}});
            const box = e.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        return x, y

    def mouse(self, kind: str, x: float, y: float, **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.mouse("mousePressed", *start, button="left", buttons=1, clickCount=1)
        if end != start:
            self.mouse("mouseMoved", *end, button="left", buttons=1)
        self.mouse("mouseReleased", *end, button="left", clickCount=1)

    def click(self, selector: str, text: str = "") -> None:
        place = self.middle(selector, text)
        self.drag(place, place)

    def type(self, selector: str, text: str) -> None:
        self.click(selector)
        self.call("Input.insertText", text=text)

    def press(self, key: str) -> None:
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text="\r" * (key == "Enter"))
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self) -> None:
        self.session = {}
        with contextlib.suppress(AssertionError, OSError, subprocess.TimeoutExpired):
            self.call("Browser.close")
            self.process.wait(PATIENCE)
        self.process.kill()
        self.process.communicate()
