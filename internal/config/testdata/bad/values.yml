name: prod eu  #! name: "prod eu" is not a valid name: use up to 64 letters, digits, `_`, `.` and `-`
poll_interval: 10  #! poll_interval: "10" is not a duration: write whole numbers with units, such as 90s, 1h30m or 30d
dashboard_url: grafana.example.com  #! dashboard_url: the value is not an HTTP address: write it in full, such as https://example.com
sources:
  main:
    kafka: {brokers: [localhost], tls: maybe}  #! sources.main.kafka.tls: "maybe" is neither true nor false: write one of them
    poll_interval: 0s  #! sources.main.poll_interval: "0s" is too short: write a duration above 0, such as 10s
    timeout: 1.5s  #! sources.main.timeout: "1.5s" is not a duration: write whole numbers with units, such as 90s, 1h30m or 30d
families:
  booking:
    owner: [a, b]  #! families.booking.owner: one value is wanted here, not a list: keep one, or quote a value that starts with `[`
    class: {name: domain}  #! families.booking.class: one value is wanted here, not keys: check the indentation, and quote a value that holds `: ` or starts with `{`
    criticality: highest  #! families.booking.criticality: "highest" is not known here: use one of maximal, very-high, high, medium-high
    preset: booking  #! families.booking.preset: "booking" is not known here: use one of booking-transitions, canonical-change, offer-publication, post-booking-case, quote-lifecycle, settlement-reconciliation, usage-governance
    sla:  #! families.booking.sla: the value is empty: give one, in quotes if it starts with `#` or `&`, or remove the key
    expected_versions: 0  #! families.booking.expected_versions: "0" is too small: write 1 or more
    runbook_url: https://ops:hunter2@wiki.example.com  #! families.booking.runbook_url: the value holds a login: take it out of the address; a client's belongs under `http_config.basic_auth`
    receiver: !secret oncall  #! families.booking.receiver: YAML reads a value that starts with `!` as a tag: put the value in quotes
    streams: booking.events  #! families.booking.streams: keys are wanted here, not a single value: write `source: ...`, with a space after the colon
    signals: [a]  #! families.booking.signals: keys are wanted here, not a list: remove the dashes or brackets, and write `NAME: ...`, with a space after the colon
    dlqs:
      -  #! families.booking.dlqs[0]: this entry is empty: fill it in, or remove it
      - {source: main, topic: a, ignore_before: 2026-12-01}  #! families.booking.dlqs[1].ignore_before: "2026-12-01" is not a time with a zone: write it as 2027-01-31T06:00:00Z or 2027-01-31T07:00:00+01:00
      - {source: main, topic_pattern: "*-dlt"}  #! families.booking.dlqs[2].topic_pattern: "*-dlt" is not a regular expression (missing argument to repetition operator): use RE2 syntax, in which any text is `.*` and there is no lookaround
      - {source: main, topic: b, format: sprnig}  #! families.booking.dlqs[3].format: "sprnig" is not known here: did you mean `spring`?
limits:
  pending_letters: 1e6  #! limits.pending_letters: "1e6" is not a whole number: write digits only, such as 50000
  streams: 99999999999  #! limits.streams: "99999999999" is out of range: write a number under 2147483648
