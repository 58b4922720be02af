sources:
  main: {kafka: {brokers: [localhost:9092]}}
  events: {nats: {url: "nats://localhost:4222"}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
  apps: {prometheus: {url: "http://localhost:9090"}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
defaults:
  rules:
    replay-surge: {above: 5000}
    replay-serge: {above: 5000}  #! defaults.rules.replay-serge: a new rule needs a `signal`, and there is no rule of this name to change: did you mean `replay-surge`?
families:
  booking-transitions:
    receiver: on-call  #! families.booking-transitions.receiver: "on-call" is not under `receivers`: did you mean `oncall`?
    dlqs: [{source: main, topic: dlt}]
    rules:
      dlq-grwoth: {above: 1}  #! families.booking-transitions.rules.dlq-grwoth: a new rule needs a `signal`, and there is no rule of this name to change: did you mean `dlq-growth`?
      lag-age: false  #! families.booking-transitions.rules.lag-age: a rule takes keys: write {enabled: false} to turn it off, or {above: ...} to change it
      dlq-age: {severity: high}  #! families.booking-transitions.rules.dlq-age.severity: "high" is not known here: use one of critical, error, warning, info
      dlq-filling: {above: 80%}  #! families.booking-transitions.rules.dlq-filling.above: "80%" is not a threshold: write a number such as 500 or 0.8, or a duration such as 5m
      dlq-expired: {times_baseline: thrice}  #! families.booking-transitions.rules.dlq-expired.times_baseline: "thrice" is not a number: write one such as 3 or 1.5
      dlq-expiring: {above: 1h}  #! families.booking-transitions.rules.dlq-expiring: the rule has both `above` and `below`: keep one; null removes a key that the preset sets
      blind: {receiver: nobody}  #! families.booking-transitions.rules.blind.receiver: "nobody" is not under `receivers`: use one of oncall
      no-signal: {signal: cancellations, above: 1}  #! families.booking-transitions.rules.no-signal.signal: there is no signal "cancellations": define it under the family's `signals`, or use one of confirmed_failures, recovery_job_age, support_divergence, unknown_state_backlog, blind_seconds, dlq_arrivals, dlq_expired, dlq_expires_in_seconds, dlq_fill_ratio, dlq_messages, dlq_new_causes, dlq_oldest_age_seconds, dlq_retry_exhausted_messages, duplicate_events, duplicate_operations, lag_messages, lag_seconds, late_events, queue_age_seconds, replay_failed, replay_untraced, replayed, sequence_open_gaps, stalled_seconds, version_mismatch, versions_active
      no-test: {signal: dlq_messages}  #! families.booking-transitions.rules.no-test: the rule has no test: add `above`, `below` or `rises_by`
      no-window: {signal: dlq_arrivals, above: 1}  #! families.booking-transitions.rules.no-window.above: dlq_arrivals counts events, so `above` needs a window: add `within`, such as `within: 15m`
      no-inhibitor: {signal: dlq_messages, above: 1, inhibited_by: dlq-size}  #! families.booking-transitions.rules.no-inhibitor.inhibited_by: the family has no rule "dlq-size": use one of blind, confirmed-failures, consumer-stalled, dlq-age, dlq-expired, dlq-expiring, dlq-filling, dlq-growth, lag-age, new-cause, no-inhibitor, no-signal, no-test, no-window, recovery-job-age, replay-failed, replay-untraced, retry-exhausted, support-divergence, unknown-state-backlog, unknown-state-growth, version-mismatch
  offers:
    rules: [lag-age]  #! families.offers.rules: keys are wanted here, not a list: remove the dashes or brackets, and write `RULE: ...`, with a space after the colon
silences:
  - {family: bookings, until: "2027-01-31T06:00:00Z"}  #! silences[0].family: "bookings" is not under `families`: use one of booking-transitions, offers
  - {family: offers}  #! silences[1]: `until` is missing: add it
  - {family: offers, rules: [lag-ages], until: "2027-01-31T06:00:00Z"}  #! silences[2].rules: the family has no rule "lag-ages": did you mean `lag-age`?
  - {family: offers, from: "2027-01-31T07:00:00Z", until: "2027-01-31T06:00:00Z"}  #! silences[3].until: the silence ends before it starts: make `until` later than `from`
  - {until: "2027-01-31T06:00:00Z"}  #! silences[4]: `family` or `families` or `source` is missing: add it
  - {family: offers, source: main, until: "2027-01-31T06:00:00Z"}  #! silences[5].source: both `family` and `source` are given: keep one
  - {families: [offers, ofers], until: "2027-01-31T06:00:00Z"}  #! silences[6].families[1]: "ofers" is not under `families`: did you mean `offers`?
  - {family: [], until: "2027-01-31T06:00:00Z"}  #! silences[7].family: the list is empty: name a family, or write "*" for all
  - {source: mian, until: "2027-01-31T06:00:00Z"}  #! silences[8].source: "mian" is not under `sources`: did you mean `main`?
  - {family: "*", rules: [lag-ages], until: "2027-01-31T06:00:00Z"}  #! silences[9].rules: none of the families has a rule "lag-ages": did you mean `lag-age`?
