{{/* The headless Service has this name and so does the scrape job, which the alerts find by "dlqwatch". */}}
{{- define "dlqwatch.name" -}}
{{ .Release.Name | replace "." "-" }}{{ if not (contains "dlqwatch" .Release.Name) }}-dlqwatch{{ end }}
{{- end }}

{{- define "dlqwatch.selector" -}}
app.kubernetes.io/name: dlqwatch
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Takes root, and optionally suffix, labels and annotations. */}}
{{- define "dlqwatch.metadata" -}}
metadata:
  name: {{ include "dlqwatch.name" .root }}{{ with .suffix }}-{{ . }}{{ end }}
  namespace: {{ quote .root.Release.Namespace }}
  {{- $own := include "dlqwatch.selector" .root | fromYaml }}
  {{- $_ := set $own "app.kubernetes.io/managed-by" .root.Release.Service }}
  labels: {{- merge $own (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Takes root and path. */}}
{{- define "dlqwatch.probe" -}}
{{- if .root.Values.webConfigFile -}}
tcpSocket: {port: http}
{{- else -}}
httpGet: {path: {{ .path }}, port: http}
{{- end }}
timeoutSeconds: 5
{{- end }}
