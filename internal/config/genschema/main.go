// Command genschema writes the JSON Schemas of the configuration and of a file that it includes.
package main

import (
	"log"
	"os"

	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: genschema FILE INCLUDE-FILE")
	}
	write(os.Args[1], config.JSONSchema)
	write(os.Args[2], config.IncludeJSONSchema)
}

func write(path string, generate func([]*descriptor.Kind) ([]byte, error)) {
	schema, err := generate(sources.Kinds())
	if err == nil {
		err = os.WriteFile(path, schema, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
