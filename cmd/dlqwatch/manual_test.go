package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"dlqwatch/internal/testing/manual"
)

//go:generate go test -run=TestTheManualFollowsTheFlags -write-manual

func TestTheManualFollowsTheFlags(t *testing.T) {
	program := newParser(&commandLine{}).Model
	var listed []string
	manual.Check(t, "commands.md", manual.Generators{
		"commands": func([]string) string { return commandsTable(program.Children) },
		"global":   func([]string) string { return flagsTable(program.Node) },
		"flags": func(names []string) string {
			i := slices.IndexFunc(program.Children, func(command *kong.Node) bool { return command.Name == names[0] })
			if i < 0 {
				t.Fatalf("there is no command %s", names[0])
			}
			listed = append(listed, names[0])
			return flagsTable(program.Children[i])
		},
	})
	for _, command := range program.Children {
		if !slices.Contains(listed, command.Name) {
			t.Errorf("commands.md has no table of the flags of %s", command.Name)
		}
	}
}

func commandsTable(commands []*kong.Node) string {
	table := manual.NewTable("Command", "Does")
	for _, command := range commands {
		table.Row("["+manual.Code(command.Name)+"](#"+command.Name+")", strings.TrimSuffix(command.Help, "."))
	}
	return table.String()
}

func flagsTable(command *kong.Node) string {
	table := manual.NewTable("Flag or argument", "Meaning")
	for _, argument := range command.Positional {
		table.Row(manual.Code(strings.ToUpper(strings.NewReplacer("<", "", ">", "").Replace(argument.ShortSummary()))), strings.TrimSuffix(argument.Help, "."))
	}
	for _, flag := range command.Flags {
		table.Row(manual.Code(strings.Split(flag.String(), ", ")...), strings.TrimSuffix(flag.Help, "."))
	}
	return table.String()
}
