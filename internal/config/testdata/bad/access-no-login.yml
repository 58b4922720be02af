sources: {main: {kafka: {brokers: [localhost:9092]}}}
families: {booking: {}}
access:
  users:
    ana: {role: operator}  #! access.users.ana: `password`, `password_file` or `password_hash` is missing: add it
