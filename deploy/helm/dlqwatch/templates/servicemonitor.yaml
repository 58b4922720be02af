{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "dlqwatch.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "dlqwatch.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints: {{- merge (dict "port" "http") .Values.serviceMonitor.endpoint | list | toYaml | nindent 4 }}
{{- end }}
