# Every pod of every shard, so that Prometheus scrapes them as one job.
apiVersion: v1
kind: Service
{{ include "dlqwatch.metadata" (dict "root" . "labels" (dict "app.kubernetes.io/component" "metrics")) }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "dlqwatch.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 10942, targetPort: http}
