# The configuration that the demo runs. DEMO_NATS_URL is its NATS server, and DEMO_STAND_IN_URL plays
# PagerDuty and the applications' Prometheus. `replay_grace` and each `rules` entry only shorten a wait, to fit the story.
name: demo
poll_interval: 1s

sources:
  events: {nats: {url: "${DEMO_NATS_URL}"}}
  apps: {prometheus: {url: "${DEMO_STAND_IN_URL}"}, poll_interval: 2s}

receivers:
  oncall:
    pagerduty: {routing_key: demo0000000000000000000000000000, url: "${DEMO_STAND_IN_URL}"}

silences:
  - {family: offer-publication, rules: [lag-age], until: "2099-01-01T00:00:00Z", by: offers-team, reason: search index rebuild}

defaults:
  receiver: oncall
  waive: {replicas: the demo has one server}
  envelope:
    format: cloudevents
    sequence: json:step
    replay: {marker: "header:replay-id", actor: "header:replay-actor", reason: "header:replay-reason"}
  rules:
    dlq-growth: {keep_firing_for: 3s}
    version-mismatch: {within: 10s, keep_firing_for: 3s}

families:
  booking-transitions:
    owner: booking-team
    streams:
      - source: events
        stream: BOOKINGS
        consumers:
          - {name: booking-projector, versions: [1, 2]}
          - {name: booking-notifier, versions: [2]}
    dlqs: [{source: events, stream: BOOKINGS_DLQ, closed_by: [hand, replay], replay_grace: 2s}]
    signals:
      confirmed_failures: {dead_letters: {from: "cloudevent:type", pattern: '^booking\.confirmed'}}
      unknown_state_backlog: {source: apps, query: booking_unknown_state}
      recovery_job_age: {source: apps, query: booking_recovery_job_age_seconds}
      support_divergence: {source: apps, query: booking_support_divergence}

  settlement-reconciliation:
    owner: finance-team
    class: operational
    envelope: {operation: "header:idempotency-key"}
    streams: [{source: events, stream: SETTLEMENTS, consumers: [{name: ledger-poster, versions: [3]}]}]
    dlqs: [{source: events, stream: SETTLEMENTS_DLQ}]
    signals:
      posting_failures: {dead_letters: {from: "cloudevent:type", pattern: '^settlement\.posted'}}
      reconciliation_queue: {source: apps, query: settlement_reconciliation_queue}
      reconciliation_mismatches: {source: apps, query: settlement_reconciliation_mismatches}
      clearing_divergence: {source: apps, query: settlement_clearing_divergence}
    rules:
      duplicate-suspicion: {within: 10s, keep_firing_for: 3s}

  quote-lifecycle:
    owner: pricing-team
    streams: [{source: events, stream: QUOTES, consumers: [{name: quote-guard, versions: [1, 2]}]}]
    dlqs: [{source: events, stream: QUOTES_DLQ}]
    signals:
      invalidation_errors: {dead_letters: {from: "cloudevent:type", pattern: '^quote\.invalidated'}}
      expiry_job_failures: {source: apps, query: quote_expiry_job_failures}
      guard_divergence: {source: apps, query: quote_guard_divergence}

  offer-publication:
    owner: offers-team
    streams: [{source: events, stream: OFFERS, consumers: [{name: search-indexer, versions: [1]}]}]
    dlqs: [{source: events, stream: OFFERS_DLQ}]
    signals:
      projection_rebuild_failures: {source: apps, query: offer_rebuild_failures}
      suppressed_but_visible: {source: apps, query: offer_suppressed_but_visible}
    rules:
      lag-age: {above: 5s, for: 0s}

  canonical-change:
    owner: catalog-team
    streams: [{source: events, stream: CATALOG, consumers: [{name: offer-builder, versions: [4, 5]}]}]
    dlqs: [{source: events, stream: CATALOG_DLQ}]
    signals:
      processing_failures: {dead_letters: {from: "cloudevent:type", pattern: '^catalog\.'}}
      replay_outcome_changes: {source: apps, query: catalog_replay_outcome_changes}

  post-booking-case:
    owner: support-team
    class: saga
    sla: 2m
    streams: [{source: events, stream: CASES, consumers: [{name: case-router, versions: [1]}]}]
    dlqs: [{source: events, stream: CASES_DLQ}]
    signals:
      routing_failures: {dead_letters: {from: "cloudevent:type", pattern: '^case\.routed'}}
      ambiguous_cases: {source: apps, query: cases_ambiguous}

  usage-governance:
    owner: platform-team
    class: analytical
    streams: [{source: events, stream: USAGE, consumers: [{name: quota-enforcer, versions: [1]}]}]
    dlqs: [{source: events, stream: USAGE_DLQ}]
    signals:
      enforcement_mismatches: {source: apps, query: usage_enforcement_mismatches}
      throttling_failures: {source: apps, query: usage_throttling_failures}
