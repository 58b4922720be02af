sources:
  main: {kafka: {brokers: [localhost:9092]}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
  chat: {slack: {url: "https://example.com/a"}}
  raw: {webhook: {url: "https://example.com/b", secret: hunter2}}  #! receivers.raw.webhook: the secret is not base64, so its own bytes are the key, which a Standard Webhooks library takes only as a raw secret: make one with `echo whsec_$(openssl rand -base64 32)`
families:
  only-chat:  #! families.only-chat: this family is maximal, and its rules are only posted, which wakes nobody: add a receiver that pages, or `waive` the check `receiver`
    criticality: maximal
    receiver: chat
    dlqs: [{source: main, topic: a, resolved_by: redrive}]
  waived: {criticality: maximal, receiver: raw, waive: {receiver: it pages}, dlqs: [{source: main, topic: b, resolved_by: redrive}]}
  milder: {receiver: chat, dlqs: [{source: main, topic: c, resolved_by: redrive}]}
  both:
    criticality: maximal
    receiver: oncall, chat
    dlqs: [{source: main, topic: d, resolved_by: redrive}]
    rules:
      dlq-age: {severity: warning}
      blind: {severity: info}  #! families.both.rules.blind: this rule pages nobody: it is info, and `chat` takes warning and above; raise `severity`, or lower `min_severity`
