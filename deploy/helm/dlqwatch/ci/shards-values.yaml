# Two shards, each with its own heartbeat, with one journal and a login, beside a Prometheus Operator.
config:
  name: prod-eu
  heartbeat_url: "${HEARTBEAT_URL}"
  sources:
    main:
      kafka:
        brokers: [kafka:9093]
        tls: true
        sasl: {mechanism: scram-sha-512, username: dlqwatch, password_file: /etc/dlqwatch/secrets/kafka/password}
  receivers:
    oncall: {pagerduty: {routing_key_file: /etc/dlqwatch/secrets/pagerduty/routing-key}}
  journal: {postgres: {dsn_file: /etc/dlqwatch/secrets/journal/dsn}}
  access:
    users:
      ana: {password_file: /etc/dlqwatch/secrets/logins/ana, role: operator}
  defaults: {receiver: oncall}
  families:
    booking-transitions:
      dlqs: [{source: main, topic: booking.events-dlt}]
    quote-lifecycle:
      dlqs: [{source: main, topic: quote.events-dlt}]
    settlement-reconciliation:
      dlqs: [{source: main, topic: settlement.events-dlt}]

secrets: [kafka, pagerduty, journal, logins]
externalUrl: https://dlqwatch.example.com

shards:
  main:
    families: [booking-transitions, quote-lifecycle]
    env: [{name: HEARTBEAT_URL, value: "https://heartbeat.example.com/main"}]
  money:
    families: [settlement-reconciliation]
    env: [{name: HEARTBEAT_URL, value: "https://heartbeat.example.com/money"}]
    externalUrl: https://dlqwatch.example.com/money

serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
