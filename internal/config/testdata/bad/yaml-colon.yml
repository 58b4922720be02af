families:
  booking:
    owner: team: booking  #! not valid YAML (mapping values are not allowed in this context): check the indentation, and quote a value that holds `: `
