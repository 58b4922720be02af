sources:
  main: {kafka: {brokers: [localhost]}}
families:  #! families: there is no family: add one, with the `dlqs` or `streams` to watch
  booking: null
