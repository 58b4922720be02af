families:
  booking:
    owner: "booking-team  #! not valid YAML (found unexpected end of stream): check the indentation, brackets and quotes on this line and those above it
    class: domain
