apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "picket.metadata" (list . "daemon") | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "picket.selector" (list . "daemon") | nindent 6 }}
  # A node has one daemon at a time. The pinned programs judge between the two.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: {{ toJson .Values.maxUnavailable }}}
  template:
    metadata:
      labels: {{- merge (include "picket.selector" (list . "daemon") | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- $scrape := dict "prometheus.io/scrape" (toString .Values.metrics.enabled) "prometheus.io/port" (toString .Values.port) }}
      annotations: {{- merge (deepCopy .Values.podAnnotations) $scrape | toYaml | nindent 8 }}
    spec:
      hostPID: true
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      automountServiceAccountToken: false
      {{- include "picket.pod" . | nindent 6 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: picket
          {{- include "picket.image" . | nindent 10 }}
          # With no shell before it: the kernel knows picket by this file's name, and does not hold it.
          command: [/usr/bin/picket, daemon, -c, /etc/picket/picket.yaml]
          env:
            - {name: FALCO_HOSTNAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          # Health also fails for what no restart mends, such as a silent runtime.
          {{- range $kind, $timing := .Values.probes }}
          {{ $kind }}Probe:
            httpGet: {path: {{ ternary "/healthz" "/versions" (eq $kind "readiness") }}, port: http}
            {{- toYaml $timing | nindent 12 }}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- include "picket.powers" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            {{- include "picket.nodeMounts" . | nindent 12 }}
            - {name: state, mountPath: /var/lib/picket}
            - {name: config, mountPath: /etc/picket, readOnly: true}
            {{- range $i, $name := .Values.secrets }}
            - {name: secret-{{ $i }}, mountPath: /etc/picket-secrets/{{ $name }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- include "picket.nodeVolumes" . | nindent 8 }}
        - {name: state, hostPath: {path: {{ quote .Values.stateFolder }}, type: DirectoryOrCreate}}
        - {name: config, configMap: {name: {{ include "picket.name" . }}}}
        {{- range $i, $name := .Values.secrets }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $name }}, defaultMode: 256}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
