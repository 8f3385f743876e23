{{- /* Helm waits for a hook that is a Job, and not for one that is a DaemonSet. */ -}}
{{- $name := print (include "picket.name" .) "-wait" }}
{{- $awaited := print (include "picket.name" .) "-disarm" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "picket.metadata" (list . "wait") | nindent 2 }}
  {{- include "picket.hook" 1 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "picket.metadata" (list . "wait") | nindent 2 }}
  {{- include "picket.hook" 1 | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ $awaited }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "picket.metadata" (list . "wait") | nindent 2 }}
  {{- include "picket.hook" 2 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "picket.metadata" (list . "wait") | nindent 2 }}
  {{- include "picket.hook" 3 | nindent 2 }}
spec:
  template:
    metadata:
      labels: {{- include "picket.selector" (list . "wait") | nindent 8 }}
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $name }}
      {{- include "picket.pod" . | nindent 6 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: wait
          command: [/usr/bin/picket, await, {{ .Release.Namespace }}/{{ $awaited }}]
          {{- include "picket.waiter" . | nindent 10 }}
