sources:
  main: {kafka: {brokers: [localhost:9092]}}
  events: {nats: {url: "nats://localhost:4222"}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
defaults:
  receiver: oncall
  rules: {consumer-stalled: null, lag-age: null, replay-failed: null, replay-untraced: null, version-mismatch: null}
families:
  booking:
    dlqs:
      - {source: main, topic: unresolved}  #! families.booking.dlqs[0]: an incident for this DLQ stays open until retention has emptied it: set `resolved_by` to the consumer group that deals with its letters
      - {source: main, topic: resolved, resolved_by: redrive}
      - {source: events, stream: DLQ}
      - source: orders
        table: dlq_events
        where: kind = ‘booking’  #! families.booking.dlqs[3].where: the server does not take curly quotes for quotes: type straight ones
    signals:
      backlog: {source: orders, query: "SELECT count(*) FROM bookings WHERE state = ‘unknown’"}  #! families.booking.signals.backlog.query: the server does not take curly quotes for quotes: type straight ones
  closes-by-its-window:
    dlqs: [{source: main, topic: other}]
    rules: {dlq-growth: {until_zero: null}}
