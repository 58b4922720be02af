sources:
  main: {kafka: {brokers: [localhost:9092]}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
history: {keys: hash}
families:
  booking:
    dlqs:
      - {source: main, topic: a, closed_by: [hand, redrive]}  #! families.booking.dlqs[0].closed_by[1]: "redrive" is not known here: use one of hand, replay
      - {source: main, topic: b, closed_by: hand, replay_grace: 1m}  #! families.booking.dlqs[1].replay_grace: only a letter that its replay closes has a grace: add `closed_by: [hand, replay]`, or remove `replay_grace`
      - {source: main, topic: c, closed_by: replay, replay_grace: 0s}  #! families.booking.dlqs[2].replay_grace: "0s" is too short: write a duration above 0, such as 10s
    done_when:  #! families.booking.done_when: the query needs the letters' business keys, and only their hashes are recorded: set `history.keys: plain`, or remove `done_when`
      source: main  #! families.booking.done_when.source: a kafka source cannot be asked about keys: name a postgres source
      query: SELECT id FROM bookings WHERE note = '$1' -- or $1  #! families.booking.done_when.query: the query does not take the pending keys: use `$1::text[]`, as in `WHERE id = ANY($1::text[])`
  offers:
    dlqs: [{source: main, topic: d}]
    done_when: {source: orders}  #! families.offers.done_when: `query` is missing: add it  #! families.offers.done_when: the query needs the letters' business keys, and only their hashes are recorded: set `history.keys: plain`, or remove `done_when`
  unassigned:
    done_when: {source: orders, query: SELECT unnest($1)}  #! families.unassigned.done_when: `unassigned` is what no other family claims: remove `done_when`
