sources:
  events:
    nats:
      password: *hunter2  #! this alias has no anchor above it: define the anchor first, or quote a value that starts with `*`
