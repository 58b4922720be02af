sources:
  main: {kafka: {brokers: [localhost:9092]}}
  events: {nats: {url: "nats://localhost:4222"}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
  apps: {prometheus: {url: "http://localhost:9090"}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
  quiet: {pagerduty: {routing_key: "${PAGERDUTY_KEY}", min_severity: critical}}
families:
  no-receiver:  #! families.no-receiver: this family pages nobody: give it a `receiver`
    dlqs: [{source: main, topic: a}]
  never-critical:  #! families.never-critical: this family pages nobody: none of its rules reaches the `min_severity` of `quiet`
    receiver: quiet
    dlqs: [{source: main, topic: b}]
  own-rules:
    receiver: oncall
    dlqs: [{source: main, topic: c}]  #! families.own-rules.dlqs[0]: nothing says how the letters of this DLQ end, so its incident stays open until someone runs `dlqwatch settle`: set `closed_by: [hand]` if that is the way, `[hand, replay]` if they are also replayed, or `resolved_by` to the consumer group that redrives them
    signals:
      cancellations: {events: key}
    rules:
      dlq-age: {above: 1h}  #! families.own-rules.rules.dlq-age: this rule pages nobody: it is warning, and `oncall` takes error and above; raise `severity`, or lower `min_severity`
      lag-age: {above: 1m}  #! families.own-rules.rules.lag-age: this rule has nothing to read: it needs `streams`
      retry-exhausted: {severity: error}  #! families.own-rules.rules.retry-exhausted: this rule has nothing to read: it needs a table with `max_retries`
      cancellation-wave: {signal: cancellations, above: 500, within: 10m}  #! families.own-rules.rules.cancellation-wave: this rule has nothing to read: it needs `streams`
      duplicates: {signal: duplicate_operations, above: 0, within: 10m}  #! families.own-rules.rules.duplicates: this rule has nothing to read: it needs `streams` and `envelope.operation`
      consumer-stalled: {enabled: false}
  booking-transition:  #! families.booking-transition: this family has no preset, though its name is close to one: to take it, add `preset: booking-transitions`  #! families.booking-transition: this family has nothing to read: add `dlqs`, `streams` or `signals`
    receiver: oncall
  left-out: null  #! families.left-out: null leaves this family out, and nothing of it is watched: give it `dlqs` or `streams`, or remove it
