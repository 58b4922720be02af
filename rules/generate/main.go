// Generate rewrites the tables of docs/reference/policy.md from the presets.
package main

import (
	"log"
	"os"
	"regexp"
)

const page = "docs/reference/policy.md"

// generated matches the text that stands between `<!-- generated: NAME -->` and `<!-- end -->`.
var generated = regexp.MustCompile(`(?s)<!-- generated: (\w+) -->\n.*?<!-- end -->`)

var sections = map[string]func() string{"common": commonRules, "families": families, "classes": classes}

func main() {
	const path = "../" + page
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(refresh(string(text))), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func refresh(text string) string {
	return generated.ReplaceAllStringFunc(text, func(section string) string {
		name := generated.FindStringSubmatch(section)[1]
		return "<!-- generated: " + name + " -->\n" + sections[name]() + "<!-- end -->"
	})
}
