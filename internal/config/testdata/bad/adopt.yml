sources:
  main: {kafka: {brokers: a}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
  apps: {prometheus: {url: "http://a"}}
adopt:
  - source: mian  #! adopt[0].source: "mian" is not under `sources`: did you mean `main`?
  - source: apps  #! adopt[1].source: a prometheus source has no DLQs to adopt: name a kafka, nats or postgres source
  - main  #! adopt[2]: keys are wanted here, not a single value: write `source: ...`, with a space after the colon
  - {source: main, pattern: "*.DLT"}  #! adopt[3].pattern: "*.DLT" is not a regular expression (missing argument to repetition operator): use RE2 syntax, in which any text is `.*` and there is no lookaround
  - {source: main, exlude: sandbox}  #! adopt[4]: unknown key `exlude`: did you mean `exclude`?
  - source: main
    family:
      receiver: oncall  #! adopt[5].family.receiver: "oncall" is not defined: add it under `receivers`
      dlqs: [{source: main, topic: a}]  #! adopt[5].family.dlqs: an adopted family has just its own store: remove `dlqs`
      envelope: {version: schema_registry}  #! adopt[5].family.envelope.version: the source `main` has no registry: add `schema_registry: {url: ...}` under its `kafka`
  - {source: orders, resolved_by: redrive}  #! adopt[6].resolved_by: a row is dealt with when it no longer matches `pending`: remove `resolved_by`
