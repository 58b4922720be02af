criticality: high
must_show:
  - {what: Lag by producer and consumer, needs: [streams, envelope.producer]}
  - {what: Replay volume, needs: [streams]}
  - {what: DLQ count, needs: [dlqs]}
signals:
  - {name: processing_failures}
  - {name: replay_outcome_changes, severity: error}
rules:
  dlq-growth: {above: 10, within: 5m, times_baseline: 3, until_zero: null}
  replay-surge: {signal: replayed, above: 1000, within: 5m, times_baseline: 3, severity: error}
