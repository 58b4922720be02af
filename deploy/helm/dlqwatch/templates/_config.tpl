{{/* A value that is either text or a map, as text. */}}
{{- define "dlqwatch.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* The text of dlqwatch.yml. */}}
{{- define "dlqwatch.config" -}}
{{- if and (not .Values.config) .Release.IsUpgrade }}
  {{- fail "config is not set, and replacing the running one with the example would stop all paging: pass --set-file config=dlqwatch.yml" }}
{{- else if not .Values.config }}
  {{- .Files.Get "files/example.yml" }}
{{- else }}
  {{- include "dlqwatch.text" .Values.config }}
{{- end }}
{{- end }}

{{/* The shards as YAML, with the values of --family as their families, once the configuration has passed every check of the chart. */}}
{{- define "dlqwatch.shards" -}}
{{- $config := include "dlqwatch.config" . | fromYaml }}
{{- with $config.Error }}
  {{- fail (printf "config is not a YAML map; give a file with --set-file, and try it with `dlqwatch check`: %s" .) }}
{{- end }}
{{- $both := dict "config" $config "values" .Values }}
{{- include "dlqwatch.checkTeams" $both }}
{{- include "dlqwatch.checkShards" $both }}
{{- include "dlqwatch.checkOperators" $both }}
{{- $shards := .Values.shards | default (dict "main" dict) | deepCopy }}
{{- $others := list }}
{{- range $shards }}
  {{- range .families }}
    {{- $others = append $others (print "except:" .) }}
  {{- end }}
{{- end }}
{{- range $shards }}
  {{- if .rest }}
    {{- $_ := set . "families" $others }}
  {{- end }}
{{- end }}
{{- toYaml $shards }}
{{- end }}

{{/* The checks take config and values, and print nothing. This one refuses a team's file that dlqwatch would not read. */}}
{{- define "dlqwatch.checkTeams" -}}
{{- $patterns := list }}
{{- range kindIs "slice" .config.include | ternary .config.include (list .config.include) | compact }}
  {{- $path := isAbs . | ternary . (print "/etc/dlqwatch/config/" .) | clean }}
  {{- $patterns = append $patterns ($path | replace "." "\\." | replace "*" "[^/]*" | replace "?" "[^/]") }}
{{- end }}
{{- range $name, $_ := .values.teamFiles }}
  {{- if not (regexMatch (printf "^(%s)$" (join "|" $patterns)) (printf "/etc/dlqwatch/config/team-%s.yml" $name)) }}
    {{- fail (printf "config does not include teamFiles.%s, whose families would page nobody: add `include: [team-*.yml]`" $name) }}
  {{- end }}
{{- end }}
{{- $folders := list }}
{{- range $patterns }}
  {{- $folders = append $folders (replace "[^/]" "[^\\x2f]" . | dir) }}
{{- end }}
{{- range .values.teamConfigMaps }}
  {{- if not (regexMatch (printf "^(%s)$" (join "|" $folders)) (print "/etc/dlqwatch/teams/" .)) }}
    {{- fail (printf "config does not include the ConfigMap %s, whose families would page nobody: add `include: [/etc/dlqwatch/teams/*/*.yml]`" .) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Each family, and each source's adopted families, must run in exactly one shard. */}}
{{- define "dlqwatch.checkShards" -}}
{{- $files := list .config }}
{{- range $name, $file := .values.teamFiles }}
  {{- $team := include "dlqwatch.text" $file | fromYaml }}
  {{- with $team.Error }}
    {{- fail (printf "teamFiles.%s is not a YAML map; give a file with --set-file: %s" $name .) }}
  {{- end }}
  {{- $files = append $files $team }}
{{- end }}
{{- $families := list }}
{{- range $files }}
  {{- if kindIs "map" .families }}
    {{- $families = concat $families (keys .families) }}
  {{- end }}
{{- end }}
{{- range kindIs "slice" .config.adopt | ternary .config.adopt (list .config.adopt) | compact }}
  {{- $families = append $families (print "adopt:" .source) }}
{{- end }}
{{- if not (or $families .config.include) }}
  {{- fail "config has no families, and neither `adopt` nor `include`" }}
{{- end }}
{{- $shardOf := dict }}
{{- $rest := "" }}
{{- range $name, $shard := .values.shards }}
  {{- if and $shard.rest $shard.families }}
    {{- fail (printf "the shard %s has both `rest` and `families`: it runs all that no other lists, so remove `families`" $name) }}
  {{- else if not (or $shard.rest $shard.families) }}
    {{- fail (printf "the shard %s needs `families`, or `rest: true`" $name) }}
  {{- else if and $shard.rest $rest }}
    {{- fail (printf "the shards %s and %s both have `rest`: keep it in one" $rest $name) }}
  {{- else if $shard.rest }}
    {{- $rest = $name }}
  {{- end }}
  {{- range $shard.families }}
    {{- /* The chart cannot see which families teamConfigMaps hold. */}}
    {{- if not (or (has . $families) $.values.teamConfigMaps) }}
      {{- fail (printf "the shard %s lists the family %s, which is not in config" $name .) }}
    {{- else if hasKey $shardOf . }}
      {{- fail (printf "the family %s is in the shards %s and %s: keep it in one" . (get $shardOf .) $name) }}
    {{- end }}
    {{- $_ := set $shardOf . $name }}
  {{- end }}
{{- end }}
{{- if and .values.shards (not $rest) }}
  {{- if .values.teamConfigMaps }}
    {{- fail "a family that a team adds to one of teamConfigMaps would be in no shard, and page nobody: give one shard `rest: true`" }}
  {{- end }}
  {{- range sortAlpha $families }}
    {{- if not (hasKey $shardOf .) }}
      {{- fail (printf "no shard runs the family %s, so it would page nobody: add it to one, or give one `rest: true`" .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Without a journal, an operator's decision would hold only in the pod that the Service happened to choose. */}}
{{- define "dlqwatch.checkOperators" -}}
{{- $access := .config.access | default dict }}
{{- $operators := false }}
{{- range append (values ($access.users | default dict)) $access.proxy | compact }}
  {{- /* A role that is a variable may turn out to be operator. */}}
  {{- $operators = or $operators (ne (.role | default "viewer" | toString | lower) "viewer") }}
{{- end }}
{{- if and $operators (not .config.journal) }}
  {{- $advice := "add `journal: {postgres: {dsn_file: /etc/dlqwatch/secrets/NAME/KEY}}` to config" }}
  {{- if gt (int .values.replicas) 1 }}
    {{- fail (printf "access has an operator, whose decisions would reach only one of the %d replicas: %s, or set replicas to 1" (int .values.replicas) $advice) }}
  {{- else if not .values.persistence.enabled }}
    {{- fail (printf "access has an operator, whose decisions would be lost with the pod: %s, or enable persistence" $advice) }}
  {{- end }}
{{- end }}
{{- end }}
