{{- /* Teams' files are in the same ConfigMap, so that a family which moves between two files is never in neither. */}}
{{- $files := dict "dlqwatch.yml" (include "dlqwatch.config" .) }}
{{- range $name, $file := .Values.teamFiles }}
  {{- $_ := set $files (printf "team-%s.yml" $name) (include "dlqwatch.text" $file) }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
{{ include "dlqwatch.metadata" (dict "root" .) }}
data: {{- toYaml $files | nindent 2 }}
