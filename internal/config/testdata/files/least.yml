sources:
  main: {kafka: {brokers: [localhost:9092]}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
families:
  booking-transitions:
    receiver: oncall
    dlqs: [{source: main, topic: booking.events-dlt}]
