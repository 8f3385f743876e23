# Made from the Helm chart by `make manifests`. docs/kubernetes.md says how to use it.
---
# Disarms each node once the daemon's pod has left it. A pod that is ready has done so.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: picket-disarm
  namespace: "picket"
  labels:
    app.kubernetes.io/name: picket
    app.kubernetes.io/instance: "picket"
    app.kubernetes.io/component: disarm
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: picket
      app.kubernetes.io/instance: "picket"
      app.kubernetes.io/component: disarm
  template:
    metadata:
      labels:
        app.kubernetes.io/name: picket
        app.kubernetes.io/instance: "picket"
        app.kubernetes.io/component: disarm
    spec:
      hostPID: true
      # A pod network whose own containers are being held must not be waited for.
      hostNetwork: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      tolerations:
        - operator: Exists
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        # Otherwise the kubelet could start the daemon again afterwards.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              namespaceSelector: {}
              labelSelector:
                matchLabels: {app.kubernetes.io/name: picket, app.kubernetes.io/component: daemon}
      initContainers:
        - name: disarm
          image: "localhost/picket:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/bin/picket, disarm]
          resources:
            requests: {cpu: "0", memory: "0"}
            limits: {memory: 256Mi}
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
      containers:
        - name: done
          command: [/usr/bin/picket, await]
          image: "localhost/picket:0.1.0"
          imagePullPolicy: IfNotPresent
          resources:
            requests: {cpu: "0", memory: "0"}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 65534
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: bpffs, hostPath: {path: /sys/fs/bpf, type: Directory}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: run, hostPath: {path: /run/picket, type: DirectoryOrCreate}}
