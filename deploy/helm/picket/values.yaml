# docs/kubernetes.md describes these. A change above `image` restarts nothing: the daemon reloads.

# audit or enforce. In audit nothing is refused anywhere, whatever a selector or a rule says.
mode: audit

# The selectors of picket's configuration. The first that fits a container wins.
sandboxes:
  - match: {engine: any}
    profile: baseline

# No selector applies in these, nor in the release's own namespace.
exemptNamespaces: [kube-system, kube-public, kube-node-lease]

# Profiles by name, for a selector's `profile` and for `annotationProfiles`.
profiles: {}

# What the pod annotation picket.dev/profile may ask for, weakest first.
annotationProfiles: [none, baseline, container, agent, offline]

builtinRules: true

# Rule files by name, as in Falco's chart. They load after the built-in rules, in the order of their names.
customRules: {}

# Other files by name, beside the configuration: a selector's `rules_files`, or an authority's certificate.
files: {}

exporters: []

# Any other key of picket's configuration.
config:
  json_output: true

image:
  repository: localhost/picket
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Secrets of this namespace. Each key is the file /etc/picket-secrets/SECRET/KEY.
secrets: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# The folder on each node that holds the spool, and the histories that `config.history` saves.
stateFolder: /var/lib/picket

# For health and metrics.
port: 8765
metrics:
  enabled: true
  serviceMonitor:
    enabled: false
    labels: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {cpu: "1", memory: 1Gi}

probes:
  startup: {periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
  readiness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 3}
  liveness: {periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}

# Only for nodes with no bpffs at /sys/fs/bpf: picket then mounts its own, which has to reach the node.
privileged: false
hostNetwork: false
maxUnavailable: 1
priorityClassName: system-node-critical
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
tolerations:
  - operator: Exists
podLabels: {}
podAnnotations: {}

uninstall:
  # The nodes to disarm: all that have ever run the daemon, whatever `nodeSelector` says now.
  nodeSelector: {kubernetes.io/os: linux}
  affinity: {}
