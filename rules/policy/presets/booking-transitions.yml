criticality: maximal
must_show:
  - {what: Lag by state (event type), needs: [streams, envelope.type]}
  - {what: DLQ count, needs: [dlqs]}
  - {what: Booking ids in every incident, needs: [envelope.key]}
signals:
  - {name: unknown_state_backlog, severity: error}
  - {name: recovery_job_age, severity: error, above: 15m}
  - {name: confirmed_failures, severity: critical, above: 1}
  - {name: support_divergence, severity: critical}
rules:
  unknown-state-growth: {signal: unknown_state_backlog, rises_by: 5, within: 15m, until_zero: unknown_state_backlog, severity: critical}
