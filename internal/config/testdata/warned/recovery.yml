sources:
  main: {kafka: {brokers: [localhost:9092]}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
defaults: {receiver: oncall}
families:
  by-hand:
    dlqs: [{source: main, topic: a, closed_by: hand}]
  no-stream:
    envelope: {id: "header:id"}
    dlqs: [{source: main, topic: b, closed_by: [hand, replay]}]  #! families.no-stream.dlqs[0].closed_by: a replay cannot be proved: that needs the live topic or stream under `streams`
  no-id:
    streams: [{source: main, topic: events, consumers: [projector]}]
    dlqs: [{source: main, topic: c, closed_by: [hand, replay]}]  #! families.no-id.dlqs[0].closed_by: a replay cannot be proved: that needs an `envelope.id` that both the letters and the live messages have
  no-consumers:
    envelope: {id: "header:id"}
    streams: [{source: main, topic: events}]
    dlqs: [{source: main, topic: d, closed_by: replay}]  #! families.no-consumers.dlqs[0].closed_by: a replay cannot be proved: that needs a list of `consumers` for the live stream
  whole:
    envelope: {id: ["header:id", "column:event_id"], key: "json:booking_id"}
    streams: [{source: main, topic: events, consumers: [projector]}]
    dlqs: [{source: orders, table: dlq_events, closed_by: replay, replay_grace: 30s}]
    done_when: {source: orders, query: "SELECT id FROM done JOIN unnest($1::text[], $2::timestamptz[]) AS f(id, at) USING (id) WHERE done.at > f.at"}
  no-time-or-key:
    dlqs: [{source: main, topic: e}]
    done_when:  #! families.no-time-or-key.done_when: there is no key to ask about: that needs `dlqs` and `envelope.key`
      source: orders
      query: SELECT id FROM bookings WHERE id = ANY($1) /* and $2 */  #! families.no-time-or-key.done_when.query: without `$2`, a key that was in order before its letter failed ends the letter at once: compare the time of the last change with `$2::timestamptz[]`, which has the time of each key's latest failure
