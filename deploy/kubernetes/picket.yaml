# Made from the Helm chart by `make manifests`. docs/kubernetes.md says how to use it.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: picket
  namespace: "picket"
  labels:
    app.kubernetes.io/name: picket
    app.kubernetes.io/instance: "picket"
    app.kubernetes.io/component: daemon
    app.kubernetes.io/version: "0.1.0"
data:
  picket.yaml: |
    containers:
      exempt_namespaces:
      - kube-system
      - kube-public
      - kube-node-lease
      - picket
      host_root: /proc/1/root
      profiles:
      - none
      - baseline
      - container
      - agent
      - offline
    exporters: []
    json_output: true
    mode: audit
    rules_files:
    - builtin
    - node-rules.yaml
    sandboxes:
    - match:
        engine: any
      profile: baseline
    version: 1
    webserver:
      listen_address: ${POD_IP}
      listen_port: 8765
      prometheus_metrics_enabled: true
  node-rules.yaml: |
    # The runtime, the kubelet and systemd do these for every pod, so on a node they count only in containers.
    - rule: User or group changed
      exceptions: [{name: node, fields: container.id, values: [host]}]
      override: {exceptions: append}
    - rule: Container runtime socket contacted
      exceptions: [{name: node, fields: container.id, values: [host]}]
      override: {exceptions: append}
    - rule: File system mounted
      exceptions: [{name: node, fields: container.id, values: [host]}]
      override: {exceptions: append}
    - rule: Root folder or namespace changed
      exceptions: [{name: node, fields: container.id, values: [host]}]
      override: {exceptions: append}
    - rule: BPF used
      exceptions: [{name: node, fields: container.id, values: [host]}]
      override: {exceptions: append}
---
apiVersion: v1
kind: Service
metadata:
  name: picket-metrics
  namespace: "picket"
  labels:
    app.kubernetes.io/name: picket
    app.kubernetes.io/instance: "picket"
    app.kubernetes.io/component: metrics
    app.kubernetes.io/version: "0.1.0"
spec:
  clusterIP: None
  # An unhealthy daemon's metrics say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: picket
    app.kubernetes.io/instance: "picket"
    app.kubernetes.io/component: daemon
  ports:
    - {name: metrics, port: 8765, targetPort: http}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: picket
  namespace: "picket"
  labels:
    app.kubernetes.io/name: picket
    app.kubernetes.io/instance: "picket"
    app.kubernetes.io/component: daemon
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: picket
      app.kubernetes.io/instance: "picket"
      app.kubernetes.io/component: daemon
  # A node has one daemon at a time. The pinned programs judge between the two.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/component: daemon
        app.kubernetes.io/instance: picket
        app.kubernetes.io/name: picket
      annotations:
        prometheus.io/port: "8765"
        prometheus.io/scrape: "true"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      tolerations:
        - operator: Exists
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: picket
          image: "localhost/picket:0.1.0"
          imagePullPolicy: IfNotPresent
          # With no shell before it: the kernel knows picket by this file's name, and does not hold it.
          command: [/usr/bin/picket, daemon, -c, /etc/picket/picket.yaml]
          env:
            - {name: FALCO_HOSTNAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: http, containerPort: 8765}
          # Health also fails for what no restart mends, such as a silent runtime.
          livenessProbe:
            httpGet: {path: /versions, port: http}
            failureThreshold: 6
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 3
            periodSeconds: 10
            timeoutSeconds: 5
          startupProbe:
            httpGet: {path: /versions, port: http}
            failureThreshold: 150
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            limits:
              cpu: "1"
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, NET_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, DAC_OVERRIDE, KILL]
            seccompProfile: {type: RuntimeDefault}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: bpffs, mountPath: /sys/fs/bpf}
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: run, mountPath: /run/picket}
            - {name: state, mountPath: /var/lib/picket}
            - {name: config, mountPath: /etc/picket, readOnly: true}
      volumes:
        - {name: bpffs, hostPath: {path: /sys/fs/bpf, type: Directory}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: run, hostPath: {path: /run/picket, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: "/var/lib/picket", type: DirectoryOrCreate}}
        - {name: config, configMap: {name: picket}}
