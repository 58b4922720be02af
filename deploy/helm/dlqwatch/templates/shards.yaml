{{- range $name, $shard := include "dlqwatch.shards" . | fromYaml }}
{{- $fullName := print (include "dlqwatch.name" $) "-" $name }}
{{- if gt (len $fullName) 52 }}
  {{- fail (printf "%s is longer than the 52 characters that a StatefulSet's name can have: shorten the release's name or the shard's" $fullName) }}
{{- end }}
{{- $selector := set (include "dlqwatch.selector" $ | fromYaml) "dlqwatch/shard" $name }}
{{- $metadata := include "dlqwatch.metadata" (dict "root" $ "suffix" $name "labels" $selector) }}
---
apiVersion: apps/v1
kind: StatefulSet
{{ $metadata }}
spec:
  serviceName: {{ include "dlqwatch.name" $ }}
  replicas: {{ $.Values.replicas }}
  # One replica that cannot start must not keep the other from starting.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (deepCopy $selector) $.Values.podLabels | toYaml | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec: {{- include "dlqwatch.pod" (dict "root" $ "shard" $shard "selector" $selector) | nindent 6 }}
  {{- if $.Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $.Values.persistence.size }}}
  {{- end }}
---
apiVersion: v1
kind: Service
{{ $metadata }}
spec:
  # The next page of a list of letters must come from the replica that gave the first.
  sessionAffinity: ClientIP
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: http, port: 10942, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ $metadata }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
