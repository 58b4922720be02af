criticality: high
must_show:
  - {what: Lag, needs: [streams]}
  - {what: DLQ count, needs: [dlqs]}
  - {what: Queue age against the SLA, needs: [streams, dlqs]}
signals:
  - {name: routing_failures, severity: error}
  - {name: ambiguous_cases, severity: error}
rules:
  sla-risk: {signal: queue_age_seconds, above_share_of_sla: 0.75, severity: warning}
  sla-breach: {signal: queue_age_seconds, above_share_of_sla: 1, severity: error}
