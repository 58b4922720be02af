name: prod-eu                  # in dedup keys; default "default"
poll_interval: 10s             # default; a source may set its own, and a `timeout` (default: this, at least 5s)
dashboard_url: https://grafana.example.com
heartbeat_url: https://heartbeat.example.com/dlqwatch
defaults: {receiver: oncall}   # any family key; a family's own wins
silences:
  - {family: booking-transitions, rules: [lag-age], until: "2027-01-31T06:00:00Z", by: booking-team, reason: planned rebuild}

sources:
  main:
    kafka:
      brokers: [kafka-1:9093]
      tls: {ca_file: ca.pem}
      sasl: {mechanism: scram-sha-512, username: dlqwatch, password_file: kafka.secret}
  events:
    nats: {url: "nats://nats-1:4222", creds_file: dlqwatch.creds}
  orders:
    postgres: {dsn: "${ORDERS_DSN}"}
  apps:
    prometheus: {url: "http://prometheus:9090"}      # for signals only

receivers:
  oncall:
    pagerduty:
      routing_key_file: pagerduty.secret
      url: https://events.pagerduty.com              # default; /v2/enqueue is added
      min_severity: error                            # default
      page_keys: plain                               # default; or hash, none

families:
  booking-transitions:         # a preset's name takes that preset; any other name may say `preset:`
    owner: booking-team
    class: domain              # also: criticality, sla, expected_versions
    waive: {replicas: single-node staging}           # audit check: reason
    receiver: oncall           # without one, rules show in metrics and page nobody
    runbook_url: https://wiki.example.com/booking
    envelope:                  # where fields are, in live messages and dead letters alike; all optional
      id: header:ce_id
      type: header:ce_type
      producer: header:ce_source
      version: {from: "header:ce_type", pattern: '\.v(\d+)$'}
      key: json:booking_id     # the business object
      operation: header:idempotency-key
      sequence: json:seq
      time: header:ce_time
      replay: {marker: "header:replay-id", actor: "header:replay-actor", reason: "header:replay-reason"}
    streams:
      - source: main
        topic: booking.events  # or topic_pattern, here and in dlqs
        consumers:             # left out: all found, less exclude_consumers. Listed: just these, and each must exist
          - {name: booking-projector, versions: [1, 2], processing_time: 20s, dedupe_window: 1d}
      - {source: main, topic_pattern: '^booking\.events-retry', role: retry, delay: 10m}   # the delay is not lag
      - {source: events, stream: BOOKING, subject: "booking.>"}
    dlqs:
      - {source: main, topic: booking.events-dlt, format: spring, resolved_by: booking-redrive}
      - source: main
        topic: shared-dlq      # one store, several families
        ignore_before: "2026-12-01T00:00:00Z"
        match: {from: "header:ce_type", pattern: '^booking\.'}
      - {source: events, stream: DLQ, subject: "dlq.booking.>"}
      - {source: events, stream: ADVISORIES, subject: "$JS.EVENT.ADVISORY.CONSUMER.*.BOOKING.*", format: advisory}
      - source: orders
        table: dlq_events
        where: "event_type LIKE 'booking.%'"
        # Defaults. Each is a SQL expression; optional ones are dropped if the default column is absent.
        pending: "status = 'PENDING'"
        id: id
        failed_at: created_at
        payload: payload
        reason: error_reason
        retry_count: retry_count
        retry_after: retry_after
        max_retries: 240       # no default
        page_after_retries: 0  # for a table that is also the retry queue: rules see a row only from this count on
    signals:                   # business facts that no broker shows; each has one of these four forms
      unknown_state_backlog: {source: orders, query: "SELECT count(*) FROM bookings WHERE state = 'unknown_external_state'"}
      support_divergence: {source: apps, query: "sum(booking_support_divergence)"}
      confirmed_failures: {dead_letters: {from: "header:ce_type", pattern: '^booking\.confirmed'}}
      cancellations: {events: {from: "header:ce_type", pattern: '^booking\.cancelled'}}
    rules:                     # merged over the preset's, key by key; null removes a key
      dlq-growth: {keep_firing_for: 5m}
      lag-age: {enabled: false}
      cancellation-wave: {signal: cancellations, above: 500, within: 10m, severity: error, receiver: oncall}
