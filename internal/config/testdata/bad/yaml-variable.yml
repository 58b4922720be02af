receivers:
  oncall: {pagerduty: {routing_key: ${PAGERDUTY_KEY}}}  #! inside braces or brackets a variable needs quotes: write "${NAME}"
