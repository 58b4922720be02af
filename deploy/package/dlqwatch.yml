# yaml-language-server: $schema=/usr/share/dlqwatch/dlqwatch.schema.json
#
# Put in your own source and topic, and write the Integration Key of a PagerDuty
# Events API v2 integration into pagerduty.secret, beside this file.
# /usr/share/doc/dlqwatch/configuration.md has every key.
sources:
  main:
    kafka:
      brokers: [localhost:9092]

receivers:
  oncall:
    pagerduty:
      routing_key_file: pagerduty.secret

families:
  booking-transitions:
    receiver: oncall
    dlqs:
      - {source: main, topic: booking.events-dlt}
