families: &all
  booking: *all  #! the file is nested more than 32 deep: look for an unclosed bracket, or an alias inside its own anchor
