{{- /* One ConfigMap, mounted whole: its files change in one step, and a new file does not change the pod. */ -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "picket.metadata" (list . "daemon") | nindent 2 }}
data:
  picket.yaml: | {{- include "picket.config" . | nindent 4 }}
  {{- if .Values.builtinRules }}
  node-rules.yaml: | {{- .Files.Get "node-rules.yaml" | trim | nindent 4 }}
  {{- end }}
  {{- range $name, $text := .Values.customRules }}
  rules.{{ $name }}: {{ toJson $text }}
  {{- end }}
  {{- range $name, $profile := .Values.profiles }}
  profile.{{ $name }}.yaml: {{ ternary $profile (toYaml $profile) (kindIs "string" $profile) | toJson }}
  {{- end }}
  {{- range $name, $text := .Values.files }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
