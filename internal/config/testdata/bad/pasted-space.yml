sources:
  main:
    poll_interval: 10s  #! this line has a no-break space, which YAML takes for a letter: replace each with a plain space
