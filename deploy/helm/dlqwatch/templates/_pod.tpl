{{/* A pod's spec. Takes root, shard and selector. */}}
{{- define "dlqwatch.pod" -}}
{{- $values := .root.Values -}}
serviceAccountName: {{ include "dlqwatch.name" .root }}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- range $key, $value := pick $values "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
affinity:
  {{- with $values.affinity }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- if not (hasKey $values.affinity "podAntiAffinity") }}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - weight: 100
        podAffinityTerm:
          topologyKey: {{ . }}
          labelSelector:
            matchLabels: {{- toYaml $.selector | nindent 14 }}
      {{- end }}
  {{- end }}
containers:
  - name: dlqwatch
    image: {{ printf "%s:%s" $values.image.repository $values.image.tag | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    args:
      - --config.file=/etc/dlqwatch/config/dlqwatch.yml
      - --config.auto-reload-interval=5s
      - --storage.path=/var/lib/dlqwatch
      {{- range .shard.families }}
      - {{ print "--family=" . | quote }}
      {{- end }}
      {{- with .shard.externalUrl | default $values.externalUrl }}
      - {{ print "--web.external-url=" . | quote }}
      {{- end }}
      {{- with $values.webConfigFile }}
      - {{ print "--web.config.file=" . | quote }}
      {{- end }}
      {{- range $values.extraArgs }}
      - {{ quote . }}
      {{- end }}
    {{- with concat $values.env (.shard.env | default list) }}
    env: {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- with $values.envFrom }}
    envFrom: {{- toYaml . | nindent 6 }}
    {{- end }}
    ports:
      - {name: http, containerPort: 10942}
    startupProbe:
      {{- include "dlqwatch.probe" (dict "root" .root "path" "/-/healthy") | nindent 6 }}
      periodSeconds: 2
      failureThreshold: 150
    livenessProbe:
      {{- include "dlqwatch.probe" (dict "root" .root "path" "/-/healthy") | nindent 6 }}
      failureThreshold: 6
    readinessProbe:
      {{- include "dlqwatch.probe" (dict "root" .root "path" "/-/ready") | nindent 6 }}
    resources: {{- .shard.resources | default $values.resources | default dict | toYaml | nindent 6 }}
    securityContext: {{- toYaml $values.securityContext | nindent 6 }}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
      - {name: config, mountPath: /etc/dlqwatch/config, readOnly: true}
      - {name: state, mountPath: /var/lib/dlqwatch}
      {{- range $i, $name := $values.secrets }}
      - {name: secret-{{ $i }}, mountPath: {{ print "/etc/dlqwatch/secrets/" $name | quote }}, readOnly: true}
      {{- end }}
      {{- range $i, $name := $values.teamConfigMaps }}
      - {name: team-{{ $i }}, mountPath: {{ print "/etc/dlqwatch/teams/" $name | quote }}, readOnly: true}
      {{- end }}
      {{- with $values.extraVolumeMounts }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
volumes:
  - name: config
    configMap: {name: {{ include "dlqwatch.name" .root }}}
  {{- range $i, $name := $values.secrets }}
  - name: secret-{{ $i }}
    secret: {secretName: {{ quote $name }}}
  {{- end }}
  {{- range $i, $name := $values.teamConfigMaps }}
  - name: team-{{ $i }}
    configMap: {name: {{ quote $name }}, optional: true}
  {{- end }}
  {{- if not $values.persistence.enabled }}
  - name: state
    emptyDir: {}
  {{- end }}
  {{- with $values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
