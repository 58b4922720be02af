sources:
  main: {kafka: {brokers: [localhost]}}
defaults:
  receiver: oncall  #! defaults.receiver: "oncall" is not defined: add it under `receivers`
families:
  booking: {dlqs: [{source: main, topic: a}]}
  offers: {dlqs: [{source: main, topic: b}]}
