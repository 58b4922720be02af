name: prod  #! `sources` is missing: add it  #! `families` is missing: add it
