# Disarms each node once the daemon's pod has left it. A pod that is ready has done so.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "picket.metadata" (list . "disarm") | nindent 2 }}
  {{- include "picket.hook" 0 | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "picket.selector" (list . "disarm") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "picket.selector" (list . "disarm") | nindent 8 }}
    spec:
      hostPID: true
      # A pod network whose own containers are being held must not be waited for.
      hostNetwork: true
      automountServiceAccountToken: false
      {{- include "picket.pod" . | nindent 6 }}
      nodeSelector: {{- toYaml .Values.uninstall.nodeSelector | nindent 8 }}
      affinity:
        {{- with .Values.uninstall.affinity.nodeAffinity }}
        nodeAffinity: {{- toYaml . | nindent 10 }}
        {{- end }}
        # Otherwise the kubelet could start the daemon again afterwards.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              namespaceSelector: {}
              labelSelector:
                matchLabels: {app.kubernetes.io/name: picket, app.kubernetes.io/component: daemon}
      initContainers:
        - name: disarm
          {{- include "picket.image" . | nindent 10 }}
          command: [/usr/bin/picket, disarm]
          {{- include "picket.smallResources" . | nindent 10 }}
          securityContext: {{- include "picket.powers" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: {{- include "picket.nodeMounts" . | nindent 12 }}
      containers:
        - name: done
          command: [/usr/bin/picket, await]
          {{- include "picket.waiter" . | nindent 10 }}
      volumes: {{- include "picket.nodeVolumes" . | nindent 8 }}
