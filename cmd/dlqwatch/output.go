package main

import (
	"encoding/json"
	"os"

	"golang.org/x/term"
)

// outputFlag is for the commands that print either for people or for programs.
type outputFlag struct {
	Output string `short:"o" enum:"table,json" default:"table" placeholder:"FORMAT" help:"table (the default) or json."`
}

func (f outputFlag) wantsJSON() bool { return f.Output == "json" }

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// colour is the parameter of an ANSI style.
type colour string

const (
	red    colour = "1;31"
	yellow colour = "33"
	green  colour = "32"
	faint  colour = "2"
)

// palette is whether text is coloured.
type palette bool

func stdoutPalette() palette {
	return palette(term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p palette) paint(c colour, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
