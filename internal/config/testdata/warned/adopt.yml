sources:
  main: {kafka: {brokers: a}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
  finance: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
adopt:
  - {source: main, pattern: ^pay, family: {receiver: finance}}
  - source: main  #! adopt[1]: this family pages nobody: give it a `receiver`
silences:
  - {family: cars.DLT, until: 2020-01-01T00:00:00Z}  #! silences[0].family: "cars.DLT" is not under `families`, so this holds only if a store of that name is adopted
