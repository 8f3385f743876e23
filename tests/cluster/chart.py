#!/usr/bin/python3 -B
"""Usage: chart.py PICKET. Tests the chart, the plain manifests and the image's tools, with no cluster."""
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import textwrap
import unittest

HERE = pathlib.Path(__file__).resolve().parent
DEPLOY = HERE.parent.parent / "deploy"
PICKET = os.path.abspath(sys.argv.pop(1))


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options)


def template(*options):
    return run("helm", "template", "picket", DEPLOY / "helm/picket", "--namespace", "picket", "--kube-version",
               "1.34.0", *options)


class Chart(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def succeeds(self, done):
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def part(self, name, *options):
        return self.succeeds(template("--show-only", f"templates/{name}.yaml", *options))

    def test_the_plain_manifests_are_those_of_the_chart(self):
        self.succeeds(run(DEPLOY / "helm/render", self.folder))
        self.succeeds(run("diff", "-ru", "--exclude", "namespace.yaml", DEPLOY / "kubernetes", self.folder))

    def test_the_chart_has_the_version_of_the_program(self):
        version = self.succeeds(run(PICKET, "--version")).split()[1]
        self.assertIn(f'image: "localhost/picket:{version}"', self.part("daemonset"))

    def test_the_daemon_loads_what_the_chart_writes(self):
        for options in [], ["--values", HERE / "values.yaml", "--set-json", "exporters=[]"]:
            text = self.part("configmap", *options)
            for name, content in re.findall(r"^  (\S+): \|\n((?:    .*\n)+)", text, re.M):
                (self.folder / name).write_text(textwrap.dedent(content))
            for name, content in re.findall(r'^  ((?:rules|profile)\.\S+): (".*")$', text, re.M):
                (self.folder / name).write_text(json.loads(content))
            self.succeeds(run(PICKET, "daemon", "--dry-run", "-c", self.folder / "picket.yaml",
                              env={"POD_IP": "127.0.0.1"}))

    def test_a_change_of_policy_restarts_no_pod(self):
        policy = ["--set", "mode=enforce,profiles.own.extends=agent", "--set-json", 'customRules={"a.yaml":"[]"}']
        self.assertEqual(self.part("daemonset"), self.part("daemonset", *policy))
        self.assertNotEqual(self.part("configmap"), self.part("configmap", *policy))

    def test_only_uninstalling_disarms(self):
        self.assertNotIn("disarm", self.succeeds(template("--no-hooks", "--is-upgrade")))
        self.assertEqual(set(re.findall(r"helm.sh/hook: (.*)", self.succeeds(template()))), {"post-delete"})

    def test_wrong_values_are_refused(self):
        for wrong, right, complaint in [
            ('mode="enforcing"', 'mode="enforce"', "mode"),
            ("customRule={}", "customRules={}", "customRule"),
            ('config.mode="enforce"', 'config.cluster="east"', "mode"),
            ('customRules={"../a":""}', 'customRules={"a":""}', "../a"),
            ('files={"picket.yaml":""}', 'files={"ca.pem":""}', "picket.yaml"),
            ('sandboxes=[{"match":{"label":{}}}]', 'sandboxes=[{"match":{"labels":{"a":"b"}}}]', "label"),
            ('sandboxes=[{"match":{"namespace":"kube-system"}}]', 'sandboxes=[{"match":{"namespace":"a"}}]', "exempt"),
        ]:
            with self.subTest(wrong):
                refused = template("--set-json", wrong)
                self.assertNotEqual(refused.returncode, 0)
                self.assertIn(complaint, refused.stdout)
                self.succeeds(template("--set-json", right))

    def test_the_options_reach_the_pod(self):
        digest = "sha256:" + "0" * 64
        text = self.succeeds(template("--set", "privileged=true,hostNetwork=true,metrics.serviceMonitor.enabled=true,"
                                      f"metrics.serviceMonitor.labels.team=blue,image.digest={digest}"))
        for wanted in "Bidirectional", "ClusterFirstWithHostNet", "kind: ServiceMonitor", "team: blue", f"@{digest}":
            self.assertIn(wanted, text)

    def test_the_image_is_reproducible(self):
        for name, mask in ("first", 0o022), ("second", 0o077):
            root = self.folder / name
            self.succeeds(run(DEPLOY / "image/root", root, PICKET, umask=mask))
            self.succeeds(run(DEPLOY / "image/pack", root, "localhost/a:1", f"{root}.tar", "/a", umask=mask))
        self.succeeds(run("cmp", self.folder / "first.tar", self.folder / "second.tar"))
        for library in "libcurl.so.4", "libssl.so.3", "librdkafka.so.1", "libpcre2-8.so.0":
            self.assertTrue(list(root.rglob(library)), library)

    def test_await_takes_only_a_name_and_only_in_a_pod(self):
        for wrong in "a", "a/", "a/b/c", "../b", "a/b?c":
            self.assertEqual(run(PICKET, "await", wrong, env={}).returncode, 2, wrong)
        self.assertIn("this is no pod", run(PICKET, "await", "a/b", env={}).stdout)


unittest.main()
