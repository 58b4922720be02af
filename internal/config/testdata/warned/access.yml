sources: {main: {kafka: {brokers: [localhost:9092]}}}
receivers: {oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}}
families: {booking: {receiver: oncall, dlqs: [{source: main, topic: dlt, resolved_by: redrive}]}}
access:
  users:
    ana@example.com: {role: operator, families: [bookings]}  #! access.users.ana@example.com.families: "bookings" is not under `families`: did you mean `booking`?
  proxy: {header: X-Forwarded-Email, trusted: 0.0.0.0/0}  #! access.proxy.trusted: this trusts every address, so whoever reaches the port can be anyone: name the proxy's own
