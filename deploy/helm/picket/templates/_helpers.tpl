{{- define "picket.name" -}}
{{ ternary .Release.Name (print .Release.Name "-picket") (contains "picket" .Release.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{/* These two take the root and a component. */}}
{{- define "picket.selector" -}}
app.kubernetes.io/name: picket
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "picket.metadata" -}}
{{- $root := first . -}}
name: {{ include "picket.name" $root }}{{ if ne (last .) "daemon" }}-{{ last . }}{{ end }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "picket.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
{{- end }}

{{- define "picket.hook" -}}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- define "picket.image" -}}
{{- with .Values.image -}}
image: {{ print .repository (ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest) (empty .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- end }}

{{- define "picket.pod" -}}
enableServiceLinks: false
tolerations: {{- toYaml .Values.tolerations | nindent 2 }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What a container needs to arm or disarm its node. */}}
{{- define "picket.powers" -}}
runAsUser: 0
readOnlyRootFilesystem: true
{{- if .Values.privileged }}
privileged: true
{{- else }}
capabilities:
  drop: [ALL]
  add: [SYS_ADMIN, NET_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, DAC_OVERRIDE, KILL]
seccompProfile: {type: RuntimeDefault}
appArmorProfile: {type: Unconfined}
seLinuxOptions: {type: spc_t}
{{- end }}
{{- end }}

{{- define "picket.nodeMounts" -}}
- {name: bpffs, mountPath: /sys/fs/bpf}
- {name: cgroups, mountPath: /sys/fs/cgroup}
- {name: run, mountPath: /run/picket{{ if .Values.privileged }}, mountPropagation: Bidirectional{{ end }}}
{{- end }}

{{- define "picket.nodeVolumes" -}}
- {name: bpffs, hostPath: {path: /sys/fs/bpf, type: Directory}}
- {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
- {name: run, hostPath: {path: /run/picket, type: DirectoryOrCreate}}
{{- end }}

{{- define "picket.smallResources" -}}
resources:
  requests: {cpu: "0", memory: "0"}
  limits: {memory: 256Mi}
{{- end }}

{{- define "picket.waiter" -}}
{{ include "picket.image" . }}
{{ include "picket.smallResources" . }}
securityContext:
  runAsUser: 65534
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "picket.exempt" -}}
{{ append .Values.exemptNamespaces .Release.Namespace | uniq | toJson }}
{{- end }}

{{- define "picket.config" -}}
{{- $exempt := include "picket.exempt" . | fromJsonArray }}

{{- $sandboxes := deepCopy .Values.sandboxes }}
{{- range $sandboxes }}
  {{- if hasKey $.Values.profiles (.profile | default "") }}
    {{- $_ := set . "profile" (printf "profile.%s.yaml" .profile) }}
  {{- end }}
  {{- range ternary .match.namespace (list .match.namespace) (kindIs "slice" .match.namespace) }}
    {{- if has . $exempt }}
      {{- fail (printf "a selector names the namespace %s, where none applies: take it out of exemptNamespaces, or install picket in another" .) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $ladder := list }}
{{- range .Values.annotationProfiles }}
  {{- $ladder = append $ladder (ternary (dict "name" . "file" (printf "profile.%s.yaml" .)) . (hasKey $.Values.profiles .)) }}
{{- end }}

{{- $rules := ternary (list "builtin" "node-rules.yaml") (list) .Values.builtinRules }}
{{- range keys .Values.customRules | sortAlpha }}
  {{- $rules = append $rules (print "rules." .) }}
{{- end }}

{{- $config := deepCopy .Values.config }}
{{- $containers := $config.containers | default dict }}
{{- $_ := set $containers "host_root" "/proc/1/root" }}
{{- $_ = set $containers "exempt_namespaces" $exempt }}
{{- $_ = set $containers "profiles" $ladder }}
{{- $_ = set $config "containers" $containers }}
{{- $_ = set $config "version" 1 }}
{{- $_ = set $config "mode" .Values.mode }}
{{- $_ = set $config "sandboxes" $sandboxes }}
{{- $_ = set $config "rules_files" $rules }}
{{- $_ = set $config "exporters" .Values.exporters }}
{{- $_ = set $config "webserver" (dict "listen_address" "${POD_IP}" "listen_port" .Values.port "prometheus_metrics_enabled" .Values.metrics.enabled) }}
{{- toYaml $config }}
{{- end }}
