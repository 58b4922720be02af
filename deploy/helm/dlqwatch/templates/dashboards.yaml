{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $suffix := base $path | trimSuffix ".json" | print "dashboard-" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "dlqwatch.metadata" (dict "root" $ "suffix" $suffix "labels" $.Values.dashboards.labels "annotations" $.Values.dashboards.annotations) }}
data:
  dlqwatch-{{ base $path }}: | {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
