"""A small client of the guest's cluster. Under emulation each start of kubectl would take seconds."""
import base64
import http.client
import json
import os
import socket
import ssl
import subprocess
import time
import urllib.parse

SERVER = ("127.0.0.1", 6443)
AUTHORIZATION = "Bearer made-up-token"
PATIENCE = 600
STDOUT, STDERR, STATUS = 1, 2, 3
CLOSE_FRAME = 8


class Failure(Exception):
    pass


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode:
        raise Failure(f"{' '.join(command)}: {done.stdout}")
    return done.stdout


def until(what, look, seconds=PATIENCE):
    """Gives the first true result of `look`."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise Failure(f"waited {seconds} seconds for {what}")
        time.sleep(2)
    return found


def path(kind, namespace, name=""):
    group = "/apis/apps/v1" if kind == "daemonsets" else "/api/v1"
    return f"{group}/namespaces/{namespace}/{kind}/{name}".rstrip("/")


def is_ready(thing):
    conditions = (thing or {}).get("status", {}).get("conditions", [])
    return any(one["type"] == "Ready" and one["status"] == "True" for one in conditions)


class Cluster:
    def __init__(self, authority):
        self.tls = ssl.create_default_context(cafile=authority)
        self.connection = http.client.HTTPSConnection(*SERVER, context=self.tls, timeout=PATIENCE)

    def send(self, method, url, body):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        self.connection.request(method, url, body and json.dumps(body),
                                {"Authorization": AUTHORIZATION, "Content-Type": f"application/{kind}"})
        return self.connection.getresponse()

    def ask(self, method, url, body=None):
        """None if a GET finds nothing."""
        try:
            reply = self.send(method, url, body)
        except (ConnectionError, ssl.SSLEOFError):  # The server closes an idle connection.
            self.connection.close()
            reply = self.send(method, url, body)
        text = reply.read().decode(errors="replace")
        if reply.status == 404 and method == "GET":
            return None
        if reply.status >= 300:
            raise Failure(f"{method} {url}: {text}")
        return json.loads(text) if reply.getheader("Content-Type") == "application/json" else text

    def get(self, kind, namespace, name=""):
        return self.ask("GET", path(kind, namespace, name))

    def create(self, kind, namespace, thing):
        return self.ask("POST", path(kind, namespace), thing)

    def log(self, namespace, pod, container):
        try:
            return self.ask("GET", f"{path('pods', namespace, pod)}/log?container={container}") or ""
        except Failure:  # It has not started.
            return ""

    def execute(self, namespace, pod, container, *command):
        """As `kubectl exec`. Gives the exit status and the output; a command that did not start is a failure."""
        query = urllib.parse.urlencode({"container": container, "command": command, "stdout": 1, "stderr": 1}, True)
        streams = {STDOUT: b"", STDERR: b"", STATUS: b""}
        with self.tls.wrap_socket(socket.create_connection(SERVER, PATIENCE), server_hostname=SERVER[0]) as link:
            link.sendall(f"GET {path('pods', namespace, pod)}/exec?{query} HTTP/1.1\r\n"
                         f"Host: {SERVER[0]}\r\nAuthorization: {AUTHORIZATION}\r\n"
                         "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                         f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n"
                         "Sec-WebSocket-Protocol: v4.channel.k8s.io\r\n\r\n".encode())
            reader = link.makefile("rb")
            answer = reader.readline()
            if b" 101 " not in answer:
                raise Failure(f"exec in {pod}: {answer}")
            while reader.readline().strip():
                pass
            while len(head := reader.read(2)) == 2 and head[0] & 15 != CLOSE_FRAME:
                size = head[1] if head[1] < 126 else int.from_bytes(reader.read(2 if head[1] == 126 else 8), "big")
                frame = reader.read(size)
                if frame and frame[0] in streams:
                    streams[frame[0]] += frame[1:]
        output = (streams[STDOUT] + streams[STDERR]).decode(errors="replace").strip()
        ending = json.loads(streams[STATUS] or "{}")
        if ending.get("status") == "Success":
            return 0, output
        if ending.get("reason") != "NonZeroExitCode":
            raise Failure(f"exec in {pod}: {ending} {output}")
        return int(ending["details"]["causes"][0]["message"]), output
