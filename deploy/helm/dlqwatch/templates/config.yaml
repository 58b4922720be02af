apiVersion: v1
kind: ConfigMap
{{ include "dlqwatch.metadata" (dict "root" .) }}
data: {{- dict "dlqwatch.yml" (include "dlqwatch.config" .) | toYaml | nindent 2 }}
