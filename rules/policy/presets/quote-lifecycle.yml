criticality: very-high
must_show:
  - {what: Lag, needs: [streams]}
  - {what: Mismatch by version, needs: [envelope.version, streams.consumers.versions]}
signals:
  - {name: invalidation_errors, severity: error}
  - {name: expiry_job_failures, severity: warning}
  - {name: guard_divergence, severity: error}
rules:
  versions-coexist: {signal: versions_active, above_expected_versions: true, severity: error}
