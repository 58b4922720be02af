sources:
  main: {kafka: {brokers: a}}
  events: {nats: {url: a}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
defaults: {receiver: oncall}
families:
  cars:
    dlqs:
      - {source: main, topic: cars-dlt, closed_by: hand}
      - {source: main, topic: shared, closed_by: hand, match: {from: "header:type", pattern: ^car}}
      - {source: events, stream: DLQ, subject: "dlq.cars.>"}
      - {source: orders, table: dlq_events, where: "kind = 'car'"}
  europe:
    dlqs:
      - {source: events, stream: DLQ, subject: "dlq.*.eu"}  #! families.europe.dlqs[0]: this claims the same letters as an entry of `cars` (DIR/dlqwatch.yml, line 13), so each of them pages twice: narrow one of them to its own letters, or remove it
      - {source: orders, table: DLQ_EVENTS}  #! families.europe.dlqs[1]: this claims the same letters as an entry of `cars` (DIR/dlqwatch.yml, line 14), so each of them pages twice: narrow one of them to its own letters, or remove it
  everything-else:
    dlqs: [{source: main, topic_pattern: '-(?i)dlt$', closed_by: hand}]  #! families.everything-else.dlqs[0]: this claims the same letters as an entry of `cars` (DIR/dlqwatch.yml, line 11) and of 1 more, so each of them pages twice: narrow the pattern or, to cover the DLQs that no family claims, use `adopt` in its place
  vans:
    dlqs:
      - {source: main, topic_pattern: '^vans\..+-dlt$', closed_by: hand}
      - {source: main, topic: shared, closed_by: hand, match: {from: "header:type", pattern: ^van}}
      - {source: events, stream: DLQ, subject: "dlq.vans.us"}
      - {source: orders, table: dlq_events, where: "kind = 'van'", pending: "status = 'STUCK'"}
