{{- if .Values.prometheusRule.enabled }}
{{- $statusPage := .Values.externalUrl | default "http://localhost:10942" | trimSuffix "/" }}
{{- range ternary (list "dlqwatch" "routing") (list "dlqwatch") .Values.prometheusRule.routing }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "dlqwatch.metadata" (dict "root" $ "suffix" (trimPrefix "dlqwatch" .) "labels" $.Values.prometheusRule.labels) }}
spec: {{- $.Files.Get (printf "files/%s.rules.yml" .) | replace "http://localhost:10942" $statusPage | nindent 2 }}
{{- end }}
{{- end }}
