name: a
---  #! a second YAML document starts here: remove the `---`, and join the two
name: b
