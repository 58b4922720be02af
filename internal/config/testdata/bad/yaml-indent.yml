sources:
  main:
    kafka:
      brokers: [a]
     tls: true  #! not valid YAML (did not find expected key): check the indentation, brackets and quotes on this line and those above it
