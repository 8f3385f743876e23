"""Drives a headless Chromium through its DevTools pipe, with the standard library alone."""
import base64
import json
import os
import select
import signal
import subprocess
import time

DEADLINE_SECONDS = 120


class Browser:
    """One tab. No name resolves and any address leads to `proxy`, so nothing can leave the machine."""

    def __init__(self, folder, proxy):
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()
        self.log = os.path.join(folder, "chromium.log")
        flags = ["--headless", "--remote-debugging-pipe", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                 "--no-first-run", "--disable-background-networking", "--disable-component-update",
                 "--disable-extensions", "--hide-scrollbars", f"--user-data-dir={folder}/profile",
                 f"--proxy-server={proxy}", "--proxy-bypass-list=<-loopback>",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                ["bash", "-c", f'exec chromium "$@" 3<&{commands} 4>&{replies}', "-", *flags, "about:blank"],
                pass_fds=(commands, replies), stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                env={**os.environ, "HOME": folder}, start_new_session=True)
        os.close(commands)
        os.close(replies)
        self.unread, self.events, self.serial, self.session = b"", [], 0, None

    def attach(self):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(domain + ".enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.commands)
        os.close(self.replies)

    def receive(self, deadline):
        while b"\0" not in self.unread:
            ready = select.select([self.replies], [], [], max(0, deadline - time.monotonic()))[0]
            more = os.read(self.replies, 1 << 20) if ready else b""
            if not more:
                with open(self.log) as log:
                    raise RuntimeError("Chromium does not answer:\n" + log.read()[-2000:])
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params}
        if self.session:
            request["sessionId"] = self.session
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        deadline = time.monotonic() + DEADLINE_SECONDS
        while (message := self.receive(deadline)).get("id") != self.serial:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def await_event(self, method, count=1):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while len(self.seen(method)) < count:
            self.receive(deadline)

    def open(self, path, scheme="light", width=1280, height=900):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url="file://" + path)
        self.await_event("Page.loadEventFired")

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['exceptionDetails']}")
        return reply["result"].get("value")

    @staticmethod
    def visible(selector):
        return f"[...document.querySelectorAll({json.dumps(selector)})].filter(each => each.checkVisibility())"

    def texts(self, selector):
        return self.value(self.visible(selector) + ".map(each => each.textContent)")

    def click(self, selector, text=""):
        """With the mouse, on the first such element that holds the text."""
        x, y = self.value(f"""(found => {{
            found.scrollIntoView({{block: "center"}});
            const box = found.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})({self.visible(selector)}.find(each => each.textContent.includes({json.dumps(text)})))""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def type(self, selector, text):
        """In place of what is there."""
        self.click(selector)
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        with open(path, "wb") as picture:
            picture.write(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
