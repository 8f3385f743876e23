{{- if .Values.metrics.enabled -}}
apiVersion: v1
kind: Service
metadata: {{- include "picket.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # An unhealthy daemon's metrics say why.
  publishNotReadyAddresses: true
  selector: {{- include "picket.selector" (list . "daemon") | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.port }}, targetPort: http}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{- $metadata := include "picket.metadata" (list . "metrics") | fromYaml }}
metadata: {{- merge $metadata (dict "labels" .Values.metrics.serviceMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "picket.selector" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- end }}
