name: prod-eu
poll_interval: 10s
dashboard_url: https://grafana.example.com
heartbeat_url: https://heartbeat.example.com/dlqwatch
defaults: {receiver: oncall}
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
    prometheus: {url: "http://prometheus:9090"}

receivers:
  oncall:
    pagerduty:
      routing_key_file: pagerduty.secret
      url: https://events.pagerduty.com
      min_severity: error
      page_keys: plain

families:
  booking-transitions:
    owner: booking-team
    class: domain
    waive: {replicas: single-node staging}
    receiver: oncall
    runbook_url: https://wiki.example.com/booking
    envelope:
      id: header:ce_id
      type: header:ce_type
      producer: header:ce_source
      version: {from: "header:ce_type", pattern: '\.v(\d+)$'}
      key: json:booking_id
      operation: header:idempotency-key
      sequence: json:seq
      time: header:ce_time
      replay: {marker: "header:replay-id", actor: "header:replay-actor", reason: "header:replay-reason"}
    streams:
      - source: main
        topic: booking.events
        consumers:
          - {name: booking-projector, versions: [1, 2], processing_time: 20s, dedupe_window: 1d}
      - {source: main, topic_pattern: '^booking\.events-retry', role: retry, delay: 10m}
      - {source: events, stream: BOOKING, subject: "booking.>"}
    dlqs:
      - {source: main, topic: booking.events-dlt, format: spring, resolved_by: booking-redrive}
      - source: main
        topic: shared-dlq
        ignore_before: "2026-12-01T00:00:00Z"
        match: {from: "header:ce_type", pattern: '^booking\.'}
      - {source: events, stream: DLQ, subject: "dlq.booking.>"}
      - {source: events, stream: ADVISORIES, subject: "$JS.EVENT.ADVISORY.CONSUMER.*.BOOKING.*", format: advisory}
      - source: orders
        table: dlq_events
        where: "event_type LIKE 'booking.%'"
        pending: "status = 'PENDING'"
        id: id
        failed_at: created_at
        payload: payload
        reason: error_reason
        retry_count: retry_count
        retry_after: retry_after
        max_retries: 240
        page_after_retries: 0
    signals:
      unknown_state_backlog: {source: orders, query: "SELECT count(*) FROM bookings WHERE state = 'unknown_external_state'"}
      support_divergence: {source: apps, query: "sum(booking_support_divergence)"}
      confirmed_failures: {dead_letters: {from: "header:ce_type", pattern: '^booking\.confirmed'}}
      cancellations: {events: {from: "header:ce_type", pattern: '^booking\.cancelled'}}
    rules:
      dlq-growth: {keep_firing_for: 5m}
      lag-age: {enabled: false}
      cancellation-wave: {signal: cancellations, above: 500, within: 10m, severity: error, receiver: oncall}
