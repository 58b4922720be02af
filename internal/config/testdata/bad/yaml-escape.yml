families:
  booking:
    dlqs: [{topic_pattern: "^booking\.dlt"}]  #! not valid YAML (found unknown escape character): put a pattern or a Windows path in single quotes
