nme: prod  #! unknown key `nme`: did you mean `name`?
pollInterval: 10s  #! unknown key `pollInterval`: did you mean `poll_interval`?
colour: blue  #! unknown key `colour`: the nearest is `adopt`; check its indentation, or use one of name, poll_interval, dashboard_url, trace_url, heartbeat_url, heartbeat_url_file, heartbeat_http_config, sources, receivers, defaults, families, adopt, include, silences, limits, history, journal, access
x-common: &common {anything: goes}
sources:
  main:
    kafka: {bootstrap_servers: "localhost:9092"}  #! sources.main.kafka: unknown key `bootstrap_servers`: did you mean `brokers`?
  glued: {kafka: {brokers:localhost}}  #! sources.glued.kafka: `brokers:` needs a space after its colon
  commas: {kafka: {brokers: a:9092,b:9092}}  #! sources.commas.kafka: inside braces a comma ends a value, and what follows it here is no key: put the value in quotes, or a list in [brackets]
  misplaced:
    kafka: {brokers: [localhost]}
    tls: true  #! sources.misplaced: unknown key `tls`: the nearest is `nats`; check its indentation, or use one of kafka, nats, postgres, prometheus, poll_interval, timeout
  main: {kafka: {brokers: [localhost]}}  #! sources: `main` is already given on line 6: join the two, or remove one
  "no spaces": {kafka: {brokers: [localhost]}}  #! sources: "no spaces" is not a valid name: use up to 64 letters, digits, `_`, `.` and `-`
  pasted: {kafka: {brokers: [localhost], hunter2hunter2hunter2hunter2: x}}  #! sources.pasted.kafka: unknown key: the nearest is `schema_registry`; check its indentation, or use one of brokers, tls, sasl, schema_registry
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}", routing_key_file: pagerduty.secret}}  #! receivers.oncall.pagerduty.routing_key_file: both `routing_key` and `routing_key_file` are given: keep one
  keyless: {pagerduty: {min_severity: error}}  #! receivers.keyless.pagerduty: `routing_key` or `routing_key_file` is missing: add it
  slack: {}  #! receivers.slack: `pagerduty` or `slack` or `webhook` is missing: add it
families:
  booking:
    dlq: [{source: main, topic: dlt}]  #! families.booking: unknown key `dlq`: did you mean `dlqs`?
    waive: {replica: staging}  #! families.booking.waive: `replica` is not known here: did you mean `replicas`?
    owner: {{ .Values.owner }}  #! families.booking.owner: a key must be a plain name: if this is a template such as {{ x }}, render it first
  offers:
    <<: booking  #! families.offers.<<: `<<` merges maps: give it an alias of one, such as `<<: *common`
  quotes:
    {{ name }}: x  #! families.quotes: a key must be a plain name: if this is a template such as {{ x }}, render it first
limits: {pending_letter: 10}  #! limits: unknown key `pending_letter`: did you mean `pending_letters`?
