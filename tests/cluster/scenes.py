#!/usr/bin/python3 -B
"""Usage: scenes.py PREPARED IMAGE. In a guest, installs the chart on a new cluster. Each scene builds on the last."""
import glob
import json
import os
import signal
import sys
import time
import urllib.request

from kube import Failure, is_ready, path, run, until
from stage import DEPLOY, GUARDED, HERE, IDLE, SERVE, SERVICES, Stage, container

LISTED = "listed.default.svc.cluster.local"
PINS = "/sys/fs/bpf/picket"
NEW_RULE = """
- rule: Second decoy read
  desc: Arrives while the daemon runs
  condition: evt.type in (open, openat) and fd.name = /decoy/second
  output: Second decoy read (file=%fd.name)
  priority: WARNING
  action: deny
"""
# Says how many reads were refused, how many were not, and how many of the twin file failed.
HAMMER = """
refused=0 missed=0 broken=0
touch started
until [ -e stop ]; do
    if read -r line </decoy/secret; then missed=$((missed + 1)); else refused=$((refused + 1)); fi 2>/dev/null
    read -r line </decoy/plain || broken=$((broken + 1))
    sleep 0.3
done
echo $refused $missed $broken
"""
STARTED = time.monotonic()


def show(holds, text):
    print(f"{time.monotonic() - STARTED:5.0f}s {'ok  ' if holds else 'FAIL'} {text}", flush=True)
    if not holds:
        raise Failure(text)


def refusal(pod, **more):
    return {"k8s.pod.name": pod, "picket.outcome": "denied", **more}


def container_id(pod):
    return pod["status"]["containerStatuses"][0]["containerID"]


def leftovers():
    links = json.loads(run("bpftool", "--json", "link", "list"))
    programs = json.loads(run("bpftool", "--json", "prog", "list"))
    hooks = [one.get("name") for one in programs
             if one["type"] in ("lsm", "tracing") and one.get("name") != "restrict_filesystems"]
    return (glob.glob(PINS) + glob.glob("/run/picket/daemon") + glob.glob("/run/picket/control/*") +
            glob.glob("/sys/fs/cgroup/picket-*") + hooks + [one for one in links if one["type"] == "cgroup"])


def cluster(stage):
    stage.furnish()
    version = stage.ask("GET", "/api/v1/nodes/node-1")["status"]["nodeInfo"]
    show(until("the Service", lambda: stage.fetches("twin", LISTED)) and not leftovers(),
         "the cluster serves: " + ", ".join(version[key] for key in
                                            ("kubeletVersion", "containerRuntimeVersion", "kernelVersion")))


def install(stage):
    stage.start("elder", container(IDLE), labels=GUARDED)
    stage.ready("elder")
    stage.helm("install", "--values", str(HERE / "values.yaml"), "--wait")
    pod = stage.ready_daemon()
    powers = pod["spec"]["containers"][0]["securityContext"]
    show(stage.get("daemonsets", "picket", "picket")["status"]["numberReady"] == 1 and not powers.get("privileged"),
         f"the DaemonSet is ready, unprivileged, with {' '.join(powers['capabilities']['add'])}")
    beat = stage.alert({"picket.kind": "heartbeat"})
    show(beat["hostname"] == "node-1" and os.listdir("/var/lib/picket/spool"),
         f"an exporter delivers with its Secret, from the node's spool, as node-1, on {beat['picket.backend']}")
    with urllib.request.urlopen(f"http://{pod['status']['podIP']}:8765/metrics", timeout=120) as reply:
        show(b"\npicket_healthy 1" in reply.read(), "metrics are served")
    show(stage.reads("elder", "secret") and stage.alert({"k8s.pod.name": "elder", "picket.outcome": "would_deny"}),
         "it starts in audit: a labelled pod reads the decoy, which is reported")


def decoy(stage):
    stage.configure("--set", "mode=enforce")
    show(not stage.reads("elder", "secret") and stage.reads("elder", "plain"),
         "mode=enforce: a labelled pod that is older than picket is refused the decoy, and reads the file beside it")
    probe = {"httpGet": {"path": "/", "port": 8080}, "periodSeconds": 10, "timeoutSeconds": 30}
    stage.start("agent", container(f"read -r line </decoy/secret; echo first act: $?; {IDLE}"),
                container(SERVE, "sidecar", readinessProbe=probe), labels=GUARDED)
    stage.start("system", container(IDLE), namespace="kube-system", labels=GUARDED)
    said = until("the first act", lambda: "first act" in (log := stage.log("default", "agent", "main")) and log)
    show("not permitted" in said and "first act: 1" in said, "a new labelled pod is refused the decoy as its first act")
    alert = stage.alert(refusal("agent", **{"fd.name": "/decoy/secret"}))
    named = [alert.get(key) for key in ("k8s.ns.name", "container.name", "container.image.repository",
                                        "container.image.tag")]
    show(named == ["default", "main", "localhost/workload", "1"], f"the alert names it: {alert['output']}")
    show(stage.reads("twin", "secret"), "its unlabelled twin reads the decoy")
    stage.ready("system", "kube-system")
    show(stage.reads("system", "secret", namespace="kube-system"), "so does a labelled pod in kube-system")
    stage.remove("system", namespace="kube-system")
    show("sidecar" in stage.picket("ps"), "`kubectl exec ... picket ps` lists the containers")


def network(stage):
    address = stage.ready("agent")["status"]["podIP"]
    show(address, "the kubelet's HTTP probe of the confined pod passes")
    show(not stage.fetches("twin", f"{address}:8080", 10) and stage.fetches("agent", "127.0.0.1:8080"),
         "another pod cannot reach that port; the pod's own container can")
    show(stage.fetches("agent", LISTED) and stage.fetches("agent", "listed"),
         "a Service is reached by its listed name, in full and short")
    for host in "unlisted.default.svc.cluster.local", SERVICES["unlisted"]:
        show(not stage.fetches("agent", host) and stage.fetches("twin", host),
             f"{host}, a Service of the same backend, is refused; the twin reaches it")


def annotations(stage):
    stage.start("tighter", container(IDLE), labels=GUARDED, profile="stricter")
    stage.start("weaker", container(IDLE), labels=GUARDED, profile="none")
    stage.ready("tighter")
    show(not stage.reads("tighter", "second") and stage.reads("tighter", "plain") and stage.reads("agent", "second"),
         "an annotation tightens: its pod is refused a file that the others read")
    stage.ready("weaker")
    show(not stage.reads("weaker", "secret") and stage.reads("weaker", "plain"),
         "an annotation does not weaken: a pod that asks for `none` is still refused")
    stage.remove("tighter")


def levels(stage):
    show(stage.fetches("agent", LISTED, inside="sidecar") and stage.reads("agent", "tripwire"),
         "the sidecar reaches the Service; then the main container trips a rule")
    show(not stage.fetches("agent", SERVICES["listed"], 20) and
         not stage.fetches("agent", SERVICES["listed"], 20, inside="sidecar") and stage.fetches("elder", LISTED),
         "the pod is isolated, sidecar included; another labelled pod is not")
    stage.remove("agent")

    name = container_id(stage.ready("weaker")).split("/")[-1]
    (folder,) = glob.glob(f"/sys/fs/cgroup/kubepods.slice/*/*/*{name}*")
    stage.shell("weaker", "(sleep 5; cat /decoy/freezer) >/dev/null 2>&1 &")
    show(until("the freeze", lambda: "frozen 1" in run("cat", f"{folder}/cgroup.events")), "a rule freezes a pod")
    stage.remove("weaker")
    show(until("the deletion", lambda: not stage.get("pods", "default", "weaker")) and not os.path.exists(folder),
         "the frozen pod is deleted")


def quiet(stage):
    stage.shell("twin", "chroot / true")
    rule = "Root folder or namespace changed"
    show(stage.alert({"rule": rule, "k8s.pod.name": "twin"}), f"a pod that changes its root raises '{rule}'")
    # This test's own helm reads the cluster's credentials.
    noise = {one["rule"] for one in stage.alerts({"container.id": "host", "picket.kind": "alert"})
             if one["rule"] != "Credential file read"}
    show(not noise, f"the node's own work for all these pods has raised {', '.join(noise) or 'nothing'}")


def config_map(stage):
    before = container_id(stage.daemon())
    could = stage.reads("elder", "second")
    stage.configure("--set-json", "customRules=" + json.dumps({"new.yaml": NEW_RULE}))
    show(could and not stage.reads("elder", "second") and stage.reads("twin", "second") and
         stage.alert(refusal("elder", rule="Second decoy read")) and container_id(stage.daemon()) == before,
         "a rule that is added to the ConfigMap takes effect, with no restart")


def upgrade(stage):
    def reported():
        return sum(one.get("picket.count", 1) for one in stage.alerts(refusal("elder", **{"proc.name": "sh"})))

    old = stage.daemon()
    image = old["spec"]["containers"][0]["image"]
    run("ctr", "--namespace", "k8s.io", "images", "tag", image, "localhost/picket:next")
    before = reported()
    stage.shell("elder", f"({HAMMER}) >counts 2>&1 &")
    until("the reads", lambda: stage.shell("elder", "test -e started")[0] == 0)
    stage.helm("upgrade", "--reuse-values", "--set", "image.tag=next")
    until("the old pod's end", lambda: not stage.get("pods", "picket", old["metadata"]["name"]))
    stage.start("newcomer", container(f"cat /decoy/secret; echo first act: $?; {IDLE}"), labels=GUARDED)
    show(stage.ready_daemon()["spec"]["containers"][0]["image"] != image, "a rolling upgrade replaces the daemon")
    counts = until("the counts", lambda: stage.shell("elder", "touch stop; cat counts")[1])
    refused, missed, broken = map(int, counts.split())
    show(refused > 10 and not missed and not broken,
         f"through it, {refused} reads of the decoy were refused and {missed} allowed; {broken} of the twin file failed")
    until(f"{refused} alerts", lambda: reported() - before >= refused, 120)
    show(True, f"{reported() - before} of them reached the receiver")
    said = until("the first act", lambda: "first act" in (log := stage.log("default", "newcomer", "main")) and log)
    show("first act: 1" in said, "a pod that was made between the two daemons is refused its first act")
    stage.remove("newcomer")


def audit(stage):
    stage.configure("--set", "mode=audit")
    show(stage.reads("elder", "secret") and stage.reads("elder", "second") and
         stage.fetches("elder", SERVICES["unlisted"]), "mode=audit turns back the profile, the rule and the network")
    stage.configure("--set", "mode=enforce")


def uninstall(stage):
    broken = {"data": {"rules.new.yaml": "- rule: ["}}
    stage.await_reload(lambda: stage.ask("PATCH", path("configmaps", "picket", "picket"), broken), "Reload failed")
    with open("/run/picket/daemon/pid", encoding="ascii") as file:
        os.kill(int(file.read()), signal.SIGKILL)
    until("the crash loop", lambda: stage.daemon()["status"]["containerStatuses"][0]["restartCount"])
    show(not is_ready(stage.daemon()) and not stage.reads("elder", "secret") and leftovers(),
         "the daemon is killed and cannot start again; the decoy is still refused")
    stage.start("latecomer", container(f"echo running; {IDLE}"))
    stage.helm("uninstall")
    show(not os.path.exists(PINS), "helm uninstall returns once the node is disarmed")
    show(until("the programs to go", lambda: not leftovers(), 60) and stage.reads("elder", "secret"),
         "no pin, program, socket or cgroup is left, and the decoy can be read")
    show(until("the latecomer", lambda: "running" in stage.log("default", "latecomer", "main")),
         "a pod that was made while the daemon was dead runs")
    show(until("the hooks to go", lambda: not any(stage.get(kind, "picket")["items"]
                                                  for kind in ("daemonsets", "pods", "services"))),
         "no DaemonSet, pod or Service is left")


def manifests(stage):
    def kubectl(verb, file):
        run("kubectl", verb, *(["--validate=false"] if verb == "apply" else []), "-f", f"{DEPLOY}/kubernetes/{file}")

    kubectl("apply", "")
    show(stage.ready_daemon() and os.path.exists(PINS), "the plain manifests install it too")
    kubectl("delete", "picket.yaml")
    show(until("the pod to go", lambda: not stage.daemon()) and os.path.exists(PINS), "deleting them does not disarm")
    kubectl("apply", "uninstall")
    run("kubectl", "--namespace", "picket", "rollout", "status", "--timeout", "10m", "daemonset/picket-disarm")
    show(until("the programs to go", lambda: not leftovers(), 60), "uninstall/disarm.yaml does")
    kubectl("delete", "uninstall")


SCENES = (cluster, install, decoy, network, annotations, levels, quiet, config_map, upgrade, audit, uninstall,
          manifests)


def main(prepared, image):
    os.environ.update(GOGC="400", GOMAXPROCS="1")
    run(str(HERE / "up"), prepared, image)
    stage = Stage(prepared)
    try:
        for scene in SCENES:
            scene(stage)
    except Failure as failure:
        print(f"== cluster: FAILED: {failure}")
        stage.describe()
        return 1
    print("== cluster: ok")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
