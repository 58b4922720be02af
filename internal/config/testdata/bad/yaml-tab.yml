sources:
	main: {}  #! not valid YAML (found character that cannot start any token): indent with spaces and not tabs, and quote a value that starts with @, % or `
