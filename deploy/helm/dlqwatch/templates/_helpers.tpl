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

{{/* The text of dlqwatch.yml. */}}
{{- define "dlqwatch.config" -}}
{{- if and (not .Values.config) .Release.IsUpgrade }}
  {{- fail "config is not set, and replacing the running one with the example would stop all paging: pass --set-file config=dlqwatch.yml" }}
{{- else if not .Values.config }}
  {{- .Files.Get "files/example.yml" }}
{{- else if kindIs "string" .Values.config }}
  {{- .Values.config }}
{{- else }}
  {{- toYaml .Values.config }}
{{- end }}
{{- end }}

{{/* The shards as YAML, once it is sure that each family runs in exactly one. */}}
{{- define "dlqwatch.shards" -}}
{{- $config := include "dlqwatch.config" . | fromYaml }}
{{- with $config.Error }}
  {{- fail (printf "config is not a YAML map; give a file with --set-file, and try it with `dlqwatch check`: %s" .) }}
{{- end }}
{{- if not (and $config.families (kindIs "map" $config.families)) }}
  {{- fail "config has no families" }}
{{- end }}
{{- $shardOf := dict }}
{{- range $name, $shard := .Values.shards }}
  {{- range $shard.families }}
    {{- if not (hasKey $config.families .) }}
      {{- fail (printf "the shard %s lists the family %s, which is not in config" $name .) }}
    {{- else if hasKey $shardOf . }}
      {{- fail (printf "the family %s is in the shards %s and %s: keep it in one" . (get $shardOf .) $name) }}
    {{- end }}
    {{- $_ := set $shardOf . $name }}
  {{- end }}
{{- end }}
{{- range $family, $_ := $config.families }}
  {{- if and $.Values.shards (not (hasKey $shardOf $family)) }}
    {{- fail (printf "no shard runs the family %s, so it would page nobody: add it to one" $family) }}
  {{- end }}
{{- end }}
{{- .Values.shards | default (dict "main" dict) | toYaml }}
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
