package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/inspect"
)

// show prints the selection by cause. A person who is asked sees it even if the output is redirected or is not a table.
func (c *settleCommand) show(selection api.Settled, asking bool) error {
	causes := func(rows *list) error {
		rows.addGroupRows(inspect.ByCause, selection.Causes)
		return rows.finish()
	}
	if c.Output != jsonOutput {
		if err := causes(&list{out: os.Stdout, format: c.Output}); err != nil {
			return fmt.Errorf("write the selection: %w", err)
		}
	}
	if asking && (c.Output != tableOutput || !term.IsTerminal(int(os.Stdout.Fd()))) {
		_ = causes(&list{out: os.Stderr, format: tableOutput}) // An error of standard error cannot be told.
	}
	remark("note: ", selection.Notes...)
	return nil
}

// finish ends the command with a status. JSON is printed last, since only then is the outcome known.
func (c *settleCommand) finish(result api.Settled, status exitStatus) error {
	if c.Output == jsonOutput {
		result.Shown = ""
		if err := printJSON(result); err != nil {
			return fmt.Errorf("write the result: %w", err)
		}
	}
	if status == fine {
		return nil
	}
	return status
}

// sentence words the decision, such as "2 letters of booking will be settled as fixed".
func (c *settleCommand) sentence(letters int64, verb string) string {
	outcome := "settled as " + string(c.As)
	if c.As == collectors.Pending {
		outcome = "pending again"
	}
	return fmt.Sprintf("%s of %s %s %s", counted(int(letters), "letter"), c.Name, verb, outcome)
}

func (c *settleCommand) nothingSelected() string {
	if c.As == collectors.Pending {
		return fmt.Sprintf("Nothing was selected: no settled letter of %s that its store still holds matches.", c.Name)
	}
	return fmt.Sprintf("Nothing was selected: no pending letter of %s matches.", c.Name)
}

// confirm asks on the terminal. Anything but a yes, and Ctrl-C, is a no.
func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, plain(question, maxNoteBytes).text, " [y/N] ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The end of the input is an empty answer.
		typed <- line
	}()
	select {
	case line := <-typed:
		return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return false
	}
}
