sources:
  main: {kafka: {brokers: [localhost:9092], tls: {ca_file: kafka.secret}}}  #! sources.main.kafka.tls: no connection can be made with these files (unable to use specified CA cert file DIR/kafka.secret): each must be PEM, and a key must be its certificate's and not encrypted
  events: {nats: {url: "nats://localhost:4222"}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
  apps: {prometheus: {url: "http://localhost:9090"}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
  example: {pagerduty: {routing_key: "00000000000000000000000000000000"}}  #! receivers.example.pagerduty.routing_key: this routing key is a placeholder, and pages nobody: copy the Integration Key of your PagerDuty service
defaults:
  receiver: oncall
  rules: {version-mismatch: null, replay-failed: null}
families:
  booking:
    envelope:
      key: subject  #! families.booking.envelope.key: this field has nothing to read: `subject` is only on a nats source, and the family has none
    streams:
      - {source: main, topic: offers, consumers: [{name: a, versions: [1]}]}  #! families.booking.streams[0]: `versions` is compared with nothing: say where the version is in `envelope.version`
      - {source: main, topic_pattern: ^booking}  #! families.booking.streams[1]: the pattern also matches a DLQ of the family, whose letters would count as traffic: narrow it, or end it with `$`
    dlqs: [{source: main, topic: booking-dlt, resolved_by: redrive}]
    signals:
      refunds: {dead_letters: "column:event_type"}  #! families.booking.signals.refunds.dead_letters: this field has nothing to read: `column` is only on a postgres source, and the family has none
