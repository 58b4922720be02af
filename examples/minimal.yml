# yaml-language-server: $schema=../dlqwatch.schema.json
#
# One new dead letter in the topic opens a critical incident.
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
      # The incident resolves once this consumer group has committed past every letter.
      # If no group redrives letters, write `closed_by: [hand]` instead, and end them with `dlqwatch settle`.
      - {source: main, topic: booking.events-dlt, resolved_by: booking-redrive}
