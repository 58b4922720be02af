# yaml-language-server: $schema=../dlqwatch.schema.json
#
# The least that pages: one new dead letter in the topic opens a critical incident.
# Set PAGERDUTY_KEY to the Integration Key of an Events API v2 integration.
sources:
  main:
    kafka:
      brokers: [localhost:9092]

receivers:
  oncall:
    pagerduty:
      routing_key: "${PAGERDUTY_KEY}"

families:
  booking-transitions:
    receiver: oncall
    dlqs:
      - {source: main, topic: booking.events-dlt}
