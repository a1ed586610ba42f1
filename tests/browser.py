"""Headless Chromium, driven over its debugging pipe."""

import json
import os
import select
import subprocess

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1400,1400"
)
# Chromium reads commands from descriptor 3 and answers on 4.
_REDIRECT = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
_PATIENCE_SECONDS = 60


class Browser:
    """`events` holds what the browser announced since the page was opened."""

    def __init__(self, program, profile):
        flags = [*_FLAGS.split(), f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self._process = subprocess.Popen(
            ["sh", "-c", _REDIRECT, "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unread, self._session, self.events = b"", {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.send(f"{domain}.enable")

    def close(self):
        with self._process:
            self._process.terminate()

    def send(self, method, **params):
        command = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while "id" not in (message := self._read()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def open(self, path):
        self.events = []
        self.send("Page.navigate", url=path.as_uri())
        while not self.announced("Page.loadEventFired"):
            self.events.append(self._read())

    def announced(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def run(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def box(self, selector):
        return self.run(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def click(self, selector, drag=0):
        """Press the mouse on the middle of an element, and let go `drag` pixels lower."""
        self.run(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, down, held in (("Pressed", 0, 1), ("Moved", drag, 1), ("Released", drag, 0)):
            mouse = {"x": x, "y": y + down, "button": "left", "buttons": held, "clickCount": 1}
            self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", **mouse)

    def _read(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._process.stdout], [], [], _PATIENCE_SECONDS)
            chunk = self._process.stdout.read(1 << 20) if ready else b""
            assert chunk, "Chromium stopped answering"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
