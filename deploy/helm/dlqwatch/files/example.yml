# The chart's `config` was not set. This example pages nobody.
sources:
  main: {kafka: {brokers: [kafka:9092]}}
families:
  booking-transitions:
    dlqs: [{source: main, topic: booking.events-dlt}]
