sources:
  main: {kafka: {brokers: [localhost:9092]}}
families:
  offers: {dlqs: [{source: main, topic: offers-dlt}]}
journal:
  postgres:  #! journal.postgres: `dsn` or `dsn_file` is missing: add it
    schema: dlq-watch  #! journal.postgres.schema: "dlq-watch" is not a schema's name: use up to 63 small letters, digits and `_`
