# Build the Dockerfile, and push the image where the cluster can pull it.
image:
  repository: dlqwatch
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# dlqwatch's configuration, as text (--set-file config=dlqwatch.yml) or as a map.
# In a map Helm reads the version 1.10 as 1.1: quote it.
# It goes in a ConfigMap, so give its secrets by reference. Pods reload it without a restart.
# Replicas share decisions and silences only through a journal, so `access` with an operator needs one:
#   journal: {postgres: {dsn_file: /etc/dlqwatch/secrets/journal/dsn}}
#   access: {users: {ana: {password_file: /etc/dlqwatch/secrets/logins/ana, role: operator}}}
config:

# Teams' files of `families` and `silences`, each as text (--set-file teamFiles.payments=payments.yml) or as a map.
# They lie beside the configuration as team-NAME.yml, and it takes them with `include: [team-*.yml]`.
teamFiles: {}
# Names of ConfigMaps that teams keep themselves. Each key becomes /etc/dlqwatch/teams/NAME/KEY, and the configuration
# takes them with `include: [/etc/dlqwatch/teams/*/*.yml]`. One that does not exist keeps no pod from starting.
teamConfigMaps: []

# Names of existing Secrets. Each key becomes /etc/dlqwatch/secrets/NAME/KEY, and may be rotated.
secrets: []
# For each ${VARIABLE} in the configuration. These are read only when a pod starts.
env: []
envFrom: []

# Pods for each shard. Each reads everything of its shard, and PagerDuty merges their pages.
replicas: 2

# One StatefulSet for each entry. Every family must be in exactly one, and so must adopt:SOURCE for each source under `adopt`.
# Without entries, one named "main" runs them all.
#   main: {rest: true}                              # all that no other shard lists. teamConfigMaps needs such a shard
#   money:
#     families: [settlement-reconciliation]
#     externalUrl: https://dlqwatch.example.com/money # these two replace the release's
#     resources: {requests: {memory: 512Mi}}
#     env: []                                         # added to the release's
shards: {}

# Where people reach the status page, for the links in pages and alerts.
externalUrl: ""
# The path of a --web.config.file in one of `secrets`. The probes then only open a connection,
# since the kubelet has no password or client certificate.
webConfigFile: ""
extraArgs: []

persistence:
  # Without a volume, a pod that is replaced forgets its positions and its undelivered pages.
  enabled: true
  size: 1Gi
  # Empty for the cluster's default.
  storageClass: ""

resources:
  requests: {cpu: 100m, memory: 128Mi}

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # Further keys of the endpoint, such as scheme, tlsConfig and basicAuth.
  endpoint: {interval: 15s}
prometheusRule:
  # The alerts cover every release that a Prometheus scrapes, so enable them in one.
  enabled: false
  labels: {}
  # Also alert on dlqwatch's own rules, for families that page through Alertmanager and have no receiver.
  routing: false

# ConfigMaps for Grafana's dashboard sidecar. One release is enough for a Grafana.
dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"}
  annotations: {}

serviceAccount:
  # Such as the role for MSK IAM.
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# A shard's replicas prefer different nodes and zones, unless this has its own podAntiAffinity.
affinity: {}
extraVolumes: []
extraVolumeMounts: []
