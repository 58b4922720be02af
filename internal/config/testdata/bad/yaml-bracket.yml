name: prod
sources:
  main: {kafka: {brokers: [localhost}}  #! not valid YAML (did not find expected ',' or ']'): check the indentation, brackets and quotes on this line and those above it
