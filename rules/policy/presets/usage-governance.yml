criticality: medium-high
must_show:
  - {what: Lag, needs: [streams]}
  - {what: DLQ count, needs: [dlqs]}
signals:
  - {name: enforcement_mismatches, severity: error}
  - {name: throttling_failures, severity: error}
