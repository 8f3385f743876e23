"""What the scenes play on: the cluster's own pods, the workloads, the release, and a receiver of its alerts."""
import http.server
import json
import pathlib
import threading
import time

from kube import Cluster, Failure, is_ready, path, run, until

HERE = pathlib.Path(__file__).resolve().parent
DEPLOY = HERE.parent.parent / "deploy"
NODE = "192.0.2.1"
WORKLOAD = "localhost/workload:1"
TOKEN = "made-up-receiver-token"
SERVICES = {"listed": "10.96.0.20", "unlisted": "10.96.0.21"}
GUARDED = {"guard": "yes"}
IDLE = "exec sleep 100000"
SERVE = "exec httpd -f -p 8080 -h /www"


class Receiver(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    records = {}

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_known = self.headers["Authorization"] == f"Bearer {TOKEN}"
        for line in body.splitlines() if is_known else []:
            record = json.loads(line)
            flat = {**record, **record["output_fields"]}
            self.records[flat["picket.id"]] = flat
        self.send_response(200 if is_known else 401)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def container(script, name="main", **more):
    return {"name": name, "image": WORKLOAD, "command": ["sh", "-c", script], "workingDir": "/work", **more}


class Stage(Cluster):
    def __init__(self, prepared):
        super().__init__(f"{prepared}/cert.pem")
        receiver = http.server.ThreadingHTTPServer((NODE, 2801), Receiver)
        threading.Thread(target=receiver.serve_forever, daemon=True).start()

    def start(self, name, *containers, namespace="default", labels=None, profile=None):
        until("a service account", lambda: self.get("serviceaccounts", namespace, "default"))
        self.create("pods", namespace, {
            "metadata": {"name": name, "labels": labels, "annotations": profile and {"picket.dev/profile": profile}},
            "spec": {"containers": containers, "terminationGracePeriodSeconds": 1,
                     "automountServiceAccountToken": False}})

    def ready(self, name, namespace="default"):
        return until(f"the pod {name}", lambda: is_ready(pod := self.get("pods", namespace, name)) and pod)

    def remove(self, *names, namespace="default"):
        for name in names:
            self.ask("DELETE", path("pods", namespace, name))

    def serve(self, name, address, app, port, namespace="default"):
        self.create("services", namespace, {
            "metadata": {"name": name}, "spec": {"clusterIP": address, "selector": {"app": app}, "ports": [port]}})

    def furnish(self):
        until("the node", lambda: is_ready(self.ask("GET", "/api/v1/nodes/node-1")))
        names = [f"--host-record={name}.default.svc.cluster.local,{address}" for name, address in SERVICES.items()]
        self.start("dns", {"name": "main", "image": "localhost/dns:1",
                           "args": ["--no-daemon", "--no-resolv", "--no-hosts", "--local=/#/", *names]},
                   namespace="kube-system", labels={"app": "dns"})
        self.serve("dns", "10.96.0.10", "dns", {"port": 53, "protocol": "UDP"}, "kube-system")
        self.start("twin", container(SERVE), labels={"app": "web"})
        for name, address in SERVICES.items():
            self.serve(name, address, "web", {"port": 80, "targetPort": 8080})
        self.ask("POST", "/api/v1/namespaces", {
            "metadata": {"name": "picket", "labels": {"pod-security.kubernetes.io/enforce": "privileged"}}})
        self.create("secrets", "picket", {"metadata": {"name": "receiver"}, "stringData": {"token": TOKEN}})
        self.ready("dns", "kube-system")
        self.ready("twin")

    def shell(self, pod, script, inside="main", namespace="default"):
        return self.execute(namespace, pod, inside, "sh", "-c", script)

    def reads(self, pod, decoy, **where):
        """False only if it was refused."""
        status, output = self.shell(pod, f"cat /decoy/{decoy}", **where)
        if output != f"made-up {decoy}" and not (status and "not permitted" in output):
            raise Failure(f"{pod} neither read {decoy} nor was refused: {status} {output}")
        return status == 0

    def fetches(self, pod, host, seconds=60, **where):
        script = f"wget -q -O - http://{host}/ & job=$!; (sleep {seconds}; kill $job) >&- 2>&- & wait $job"
        return self.shell(pod, script, **where) == (0, "hello")

    @staticmethod
    def alerts(wanted):
        return [one for one in list(Receiver.records.values()) if wanted.items() <= one.items()]

    def alert(self, wanted):
        return until(f"an alert with {wanted}", lambda: self.alerts(wanted), 180)[0]

    @staticmethod
    def helm(verb, *options):
        chart = [] if verb == "uninstall" else [str(DEPLOY / "helm/picket"), "--disable-openapi-validation"]
        return run("helm", verb, "picket", *chart, "--namespace", "picket", "--timeout", "15m", *options)

    def daemon(self):
        pods = self.ask("GET", path("pods", "picket") + "?labelSelector=app.kubernetes.io/component=daemon")
        return next(iter(pods["items"]), None)

    def ready_daemon(self):
        return until("the daemon", lambda: is_ready(pod := self.daemon()) and pod)

    def picket(self, *arguments):
        status, output = self.execute("picket", self.daemon()["metadata"]["name"], "picket", "picket", *arguments)
        if status:
            raise Failure(f"picket {arguments}: {output}")
        return output

    def await_reload(self, change, rule="Policy reloaded"):
        """Makes the change. Touching the pod has the kubelet refresh its files now, and not within a minute."""
        before = len(self.alerts({"rule": rule}))
        pod = path("pods", "picket", self.daemon()["metadata"]["name"])
        change()

        def has_reloaded():
            self.ask("PATCH", pod, {"metadata": {"annotations": {"touched": str(int(time.time()) // 15)}}})
            return len(self.alerts({"rule": rule})) > before

        until(f"'{rule}'", has_reloaded, 400)

    def configure(self, *options):
        self.await_reload(lambda: self.helm("upgrade", "--reuse-values", *options))

    def describe(self):
        """For a failure."""
        print(run("kubectl", "get", "pods", "--all-namespaces", "--output", "wide"))
        for log in sorted(pathlib.Path("/var/log/pods").glob("picket_*/*/*.log")):
            print(log, *[line[:400] for line in log.read_text().splitlines()[-25:]], sep="\n")
