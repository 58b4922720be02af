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
      - {source: main, topic: unresolved}  #! families.booking.dlqs[0]: nothing says how the letters of this DLQ end, so its incident stays open until someone runs `dlqwatch settle`: set `closed_by: [hand]` if that is the way, `[hand, replay]` if they are also replayed, or `resolved_by` to the consumer group that redrives them. The same holds for 1 more, which `dlqwatch audit` lists under `dlq-resolvable`
      - {source: main, topic: resolved, resolved_by: redrive}
      - {source: main, topic: unresolved-too}
      - {source: main, topic: sink, format: connect, resolved_by: redrive, ignore_before: "2020-01-01T00:00:00Z"}  #! families.booking.dlqs[3].ignore_before: letters of the format `connect` have no failure time, only their event's. A process that starts later cannot tell whether one with an earlier time failed before this or since: it leaves the letter out, flags the DLQ `approximate`, and resolves no incident of the family while the letter is there. End the old letters with `dlqwatch settle booking --until=TIME` instead
      - {source: main, topic: old, format: spring, resolved_by: redrive, ignore_before: "2020-01-01T00:00:00Z"}
      - {source: events, stream: LATER, ignore_before: "2099-01-01T00:00:00Z"}  #! families.booking.dlqs[5].ignore_before: this time has yet to come, and a letter that fails until then is not pending and pages nobody: write a time in the past
      - {source: events, stream: DLQ}
      - source: orders
        table: dlq_events
        where: kind = ‘booking’  #! families.booking.dlqs[7].where: the server does not take curly quotes for quotes: type straight ones
    signals:
      backlog: {source: orders, query: "SELECT count(*) FROM bookings WHERE state = ‘unknown’"}  #! families.booking.signals.backlog.query: the server does not take curly quotes for quotes: type straight ones
  closes-by-its-window:
    dlqs: [{source: main, topic: other}]
    rules: {dlq-growth: {until_zero: null}}
