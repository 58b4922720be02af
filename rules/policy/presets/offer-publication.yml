criticality: high
must_show:
  - {what: Lag in seconds, needs: [streams]}
  - {what: DLQ count, needs: [dlqs]}
signals:
  - {name: projection_rebuild_failures, severity: warning}
  - {name: suppressed_but_visible, severity: error}
rules:
  lag-age: {above: 5m, severity: error}
  replay-surge: {signal: replayed, above: 1000, within: 5m, times_baseline: 3, severity: error}
