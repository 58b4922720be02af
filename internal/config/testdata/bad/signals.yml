sources:
  main: {kafka: {brokers: [localhost:9092]}}
  events: {nats: {url: "nats://localhost:4222"}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
  apps: {prometheus: {url: "http://localhost:9090"}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
families:
  booking:
    dlqs: [{source: main, topic: dlt}]
    signals:
      lag_seconds: {source: apps, query: up}  #! families.booking.signals.lag_seconds: this is the name of a built-in signal: choose another
      no_form: {source: apps}  #! families.booking.signals.no_form: `query` or `dead_letters` or `events` is missing: add it
      two_forms: {source: apps, query: up, events: key}  #! families.booking.signals.two_forms.events: both `query` and `events` are given: keep one
      no_source: {query: up}  #! families.booking.signals.no_source: `source` is missing: add it
      wrong_source: {source: main, query: up}  #! families.booking.signals.wrong_source.source: a kafka source answers no query: name a postgres or prometheus source, or match `events` instead
      letters: {source: main, dead_letters: key}  #! families.booking.signals.letters.source: `dead_letters` looks in all the family's DLQs: remove `source`
      events: {source: main, events: key}  #! families.booking.signals.events.source: `events` looks in all the family's streams: remove `source`
