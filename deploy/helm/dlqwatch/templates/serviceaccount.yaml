apiVersion: v1
kind: ServiceAccount
{{ include "dlqwatch.metadata" (dict "root" . "annotations" .Values.serviceAccount.annotations) }}
automountServiceAccountToken: false
