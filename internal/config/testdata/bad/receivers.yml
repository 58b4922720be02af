sources:
  main: {kafka: {brokers: [localhost:9092]}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
  no-url: {slack: {min_severity: error}}  #! receivers.no-url.slack: `url` or `url_file` is missing: add it
  no-scheme: {slack: {url: example.com/hunter2}}  #! receivers.no-scheme.slack.url: the value is not an HTTP address: write it in full, such as https://example.com
  cut-off: {webhook: {url: "https://example.com", secret: whsec_hunter2}}  #! receivers.cut-off.webhook.secret: what follows `whsec_` is not base64: copy the whole secret, or make one with `echo whsec_$(openssl rand -base64 32)`
  both: {slack: {url: "https://example.com"}, webhook: {url: "https://example.com"}}  #! receivers.both.webhook: both `slack` and `webhook` are given: keep one
families:
  booking:
    receiver: [no-url, oncal]  #! families.booking.receiver[1]: "oncal" is not under `receivers`: did you mean `oncall`?
    dlqs: [{source: main, topic: a}]
    rules:
      blind: {receiver: [oncall, bot]}  #! families.booking.rules.blind.receiver[1]: "bot" is not under `receivers`: did you mean `both`?
