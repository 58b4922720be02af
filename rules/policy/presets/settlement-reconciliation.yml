criticality: maximal
must_show:
  - {what: Lag, needs: [streams]}
  - {what: DLQ count, needs: [dlqs]}
  - {what: Suspected duplicates, needs: [streams, envelope.operation]}
  - {what: The replay trail, needs: [streams, envelope.replay.marker, envelope.replay.actor, envelope.replay.reason]}
signals:
  - {name: reconciliation_queue}
  - {name: posting_failures, severity: critical}
  - {name: reconciliation_mismatches, severity: critical, above: 1}
  - {name: clearing_divergence, severity: critical}
rules:
  reconciliation-growth: {signal: reconciliation_queue, rises_by: 100, within: 15m, severity: error}
  duplicate-suspicion: {signal: duplicate_operations, above: 0, within: 15m, severity: critical}
