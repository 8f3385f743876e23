# `mode` and `exemptNamespaces` are left as the chart has them.
sandboxes:
  - match: {labels: {guard: "yes"}}
    profile: confined
    workspace: /work

profiles:
  confined:
    extends: agent
    files:
      read: [/decoy, /www]
      deny: [/decoy/secret]
    network:
      allow: ["listed.default.svc.cluster.local:80 private"]
  stricter:
    extends: profile.confined.yaml
    files:
      deny: [/decoy/second]

annotationProfiles: [none, confined, stricter]

customRules:
  levels.yaml: |
    - rule: Tripwire read
      desc: Isolates the pod
      condition: evt.type in (open, openat) and fd.name = /decoy/tripwire
      output: Tripwire read (file=%fd.name)
      priority: CRITICAL
      escalate: isolated
    - rule: Freezer read
      desc: Freezes the pod
      condition: evt.type in (open, openat) and fd.name = /decoy/freezer
      output: Freezer read (file=%fd.name)
      priority: CRITICAL
      escalate: frozen

secrets: [receiver]
exporters:
  - {type: http, url: "http://192.0.2.1:2801/", token_file: /etc/picket-secrets/receiver/token, timeout: 60s}

# An emulated CPU is slow.
probes:
  startup: {periodSeconds: 5, timeoutSeconds: 60, failureThreshold: 200}
  readiness: {timeoutSeconds: 60}
  liveness: {timeoutSeconds: 120}
