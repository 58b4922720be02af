# yaml-language-server: $schema=../dlqwatch.schema.json
#
# All seven presets on Kafka, JetStream and PostgreSQL, with every signal that they must show.
# It passes `dlqwatch check` as it is. Before `serve`, put in your addresses, names and routing key.
name: prod-eu
dashboard_url: https://grafana.example.com

sources:
  main:
    kafka:
      brokers: [kafka-1.example.com:9093, kafka-2.example.com:9093]
      tls: true
      # sasl: {mechanism: scram-sha-512, username: dlqwatch, password_file: kafka.secret}
  events:
    nats:
      url: tls://nats.example.com:4222
      # creds_file: dlqwatch.creds
  orders:
    postgres:
      dsn: postgres://dlqwatch@db.example.com:5432/orders
      # password_file: orders.secret
  apps: # for signals only
    prometheus:
      url: https://prometheus.example.com

receivers:
  oncall:
    pagerduty:
      routing_key: "00000000000000000000000000000000" # or routing_key_file: pagerduty.secret

defaults:
  receiver: oncall
  envelope:
    format: cloudevents
    replay: {marker: "header:replay-id", actor: "header:replay-actor", reason: "header:replay-reason"}

families:
  booking-transitions:
    owner: booking-team
    envelope: {key: "json:booking_id", sequence: "json:seq"}
    streams:
      - source: main
        topic: booking.events
        consumers:
          - {name: booking-projector, versions: [1, 2]}
          - {name: booking-notifier, versions: [2]}
      - {source: main, topic_pattern: '^booking\.events-retry', role: retry, delay: 10m}
    dlqs:
      - {source: main, topic: booking.events-dlt, format: spring, resolved_by: booking-redrive}
    signals:
      unknown_state_backlog:
        source: orders
        query: SELECT count(*) FROM bookings WHERE state = 'unknown_external_state'
      recovery_job_age:
        source: orders
        query: SELECT coalesce(extract(epoch FROM now() - min(created_at)), 0) FROM recovery_jobs WHERE finished_at IS NULL
      confirmed_failures:
        dead_letters: {from: "cloudevent:type", pattern: '^booking\.confirmed'}
      support_divergence: {source: apps, query: sum(booking_support_divergence)}

  settlement-reconciliation:
    owner: finance-team
    class: operational
    envelope: {key: "json:settlement_id", operation: "header:idempotency-key"}
    streams:
      - source: main
        topic: settlement.events
        consumers:
          - {name: ledger-poster, versions: [3]}
    dlqs:
      - {source: main, topic: settlement.events-dlt, format: spring, resolved_by: settlement-redrive}
      - {source: orders, table: dlq_events, where: "event_type LIKE 'settlement.%'", max_retries: 240}
    signals:
      reconciliation_queue:
        source: orders
        query: SELECT count(*) FROM reconciliations WHERE state = 'queued'
      posting_failures:
        dead_letters: {from: ["cloudevent:type", "column:event_type"], pattern: '^settlement\.posted'}
      reconciliation_mismatches:
        source: orders
        query: SELECT count(*) FROM reconciliations WHERE state = 'mismatch'
      clearing_divergence: {source: apps, query: sum(settlement_clearing_divergence)}

  quote-lifecycle:
    owner: pricing-team
    expected_versions: 2
    envelope: {key: "json:quote_id"}
    streams:
      - source: events
        stream: QUOTES
        consumers:
          - {name: quote-guard, versions: [1, 2], processing_time: 5s, dedupe_window: 1h}
    dlqs:
      - {source: events, stream: DLQ, subject: "dlq.quote.>"}
    signals:
      invalidation_errors:
        dead_letters: {from: "cloudevent:type", pattern: '^quote\.invalidated'}
      expiry_job_failures: {source: apps, query: "sum(increase(quote_expiry_job_failures_total[15m]))"}
      guard_divergence: {source: apps, query: sum(quote_guard_divergence)}

  offer-publication:
    owner: offers-team
    streams:
      - source: events
        stream: OFFERS
        consumers:
          - {name: search-indexer, versions: [1]}
    dlqs:
      - {source: events, stream: DLQ, subject: "dlq.offer.>"}
      # Messages that ran out of deliveries, and that no application dead-lettered.
      - {source: events, stream: ADVISORIES, subject: "$JS.EVENT.ADVISORY.CONSUMER.*.OFFERS.*", format: advisory}
    signals:
      projection_rebuild_failures: {source: apps, query: "sum(increase(offer_rebuild_failures_total[15m]))"}
      suppressed_but_visible:
        source: orders
        query: SELECT count(*) FROM offers WHERE suppressed AND visible

  canonical-change:
    owner: catalog-team
    streams:
      - source: main
        topic: catalog.changes
        consumers:
          - {name: offer-builder, versions: [4, 5]}
    dlqs:
      - source: main
        topic: shared-dlq # one topic for two families
        match: {from: "cloudevent:type", pattern: '^catalog\.'}
        resolved_by: shared-redrive
    signals:
      processing_failures:
        events: {from: "cloudevent:type", pattern: '^catalog\.change\.rejected'}
      replay_outcome_changes: {source: apps, query: sum(catalog_replay_outcome_changes)}

  post-booking-case:
    owner: support-team
    class: saga
    sla: 4h
    envelope: {key: "json:case_id"}
    streams:
      - source: events
        stream: CASES
        consumers:
          - {name: case-router, versions: [1]}
    dlqs:
      - {source: orders, table: dlq_events, where: "event_type LIKE 'case.%'", max_retries: 240}
    signals:
      routing_failures:
        dead_letters: {from: "column:event_type", pattern: '^case\.routed'}
      ambiguous_cases:
        source: orders
        query: SELECT count(*) FROM cases WHERE state = 'ambiguous'

  usage-governance:
    owner: platform-team
    class: analytical
    streams:
      - source: main
        topic: usage.events
        consumers:
          - {name: quota-enforcer, versions: [1]}
    dlqs:
      - source: main
        topic: shared-dlq
        match: {from: "cloudevent:type", pattern: '^usage\.'}
        resolved_by: shared-redrive
    signals:
      enforcement_mismatches: {source: apps, query: sum(usage_enforcement_mismatches)}
      throttling_failures: {source: apps, query: "sum(increase(usage_throttling_failures_total[15m]))"}

  # Letters in the shared stores that no family above claims.
  unassigned:
    receiver: oncall
