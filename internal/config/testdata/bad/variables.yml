name: ${UNSET}  #! name: the environment variable UNSET is not set: set it, or write the value here
dashboard_url: ${GRAFANA:-https://grafana.example.com}  #! dashboard_url: only ${NAME} is expanded, with no default: set the variable, or write the value here
poll_interval: ${EMPTY}  #! poll_interval: the environment variable EMPTY is empty: give it a value
heartbeat_url: ${PASSWORD}  #! heartbeat_url: the value is not an HTTP address: write it in full, such as https://example.com
sources:
  main:
    timeout: ${PASSWORD}  #! sources.main.timeout: "${PASSWORD}" is not a duration: write whole numbers with units, such as 90s, 1h30m or 30d
    kafka:
      brokers: ["${UNSET}:${UNSET_PORT}"]  #! sources.main.kafka.brokers[0]: the environment variable UNSET is not set, and UNSET_PORT is not set: set it, or write the value here
      tls: {ca_file: absent.pem}  #! sources.main.kafka.tls.ca_file: cannot use the file (no such file or directory): check its path, which is relative to DIR
      sasl: {mechanism: plain, username: a, password_file: empty.secret}  #! sources.main.kafka.sasl.password_file: DIR/empty.secret is empty: write the secret into it
  events: {nats: {url: localhost, creds_file: .}}  #! sources.events.nats.creds_file: this is a folder: name the file in it
  orders: {postgres: {password_file: hunter2}}  #! sources.orders.postgres.password_file: cannot use the file (no such file or directory): check its path, which is relative to DIR
families:
  booking: {dlqs: [{source: main, topic: dlt}]}
