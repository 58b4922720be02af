package main

import (
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"dlqwatch/internal/message"
)

const (
	progressStep  = 250 * time.Millisecond
	eraseLine     = "\r\x1b[K"
	maxNoteBytes  = 2000
	columnPadding = 2
)

// console is standard output, with a line of progress on standard error that never gets in its way.
type console struct {
	mu      sync.Mutex
	doing   string
	count   int
	shown   bool
	stop    chan struct{}
	drawing sync.WaitGroup
}

// newConsole shows progress only to a person: not in a pipe, whose other end may be drawing on the same terminal.
func newConsole(doing string) *console {
	c := &console{doing: doing, stop: make(chan struct{})}
	out, err := os.Stdout.Stat()
	piped := err != nil || out.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
	if !piped && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		c.drawing.Go(c.draw)
	}
	return c
}

func (c *console) draw() {
	began, ticker := time.Now(), time.NewTicker(progressStep)
	defer ticker.Stop()
	for {
		select {
		case <-c.stop:
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		line := fmt.Sprintf("%s %s", time.Since(began).Truncate(time.Second), c.doing)
		if c.count > 0 {
			line += fmt.Sprintf(", %d messages read", c.count)
		}
		columns, _, _ := term.GetSize(int(os.Stderr.Fd()))
		if columns <= 1 {
			columns = 80
		}
		fmt.Fprint(os.Stderr, eraseLine, message.Clean(line, columns-1))
		c.shown = true
		c.mu.Unlock()
	}
}

func (c *console) say(doing string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.doing = doing
}

func (c *console) advance(messages int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count += messages
}

// Write should be given whole lines.
func (c *console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	return os.Stdout.Write(text)
}

func (c *console) erase() {
	if c.shown {
		fmt.Fprint(os.Stderr, eraseLine)
		c.shown = false
	}
}

// endProgress is called once. The console can still be written to.
func (c *console) endProgress() {
	close(c.stop)
	c.drawing.Wait()
	c.erase()
}

// remark writes lines to standard error, which may hold what a server said.
func remark(prefix string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(os.Stderr, prefix+message.Clean(line, maxNoteBytes))
	}
}

// quietLogger is for the commands that tell in their own words what the log would.
func (g *globals) quietLogger() *slog.Logger {
	if g.LogLevel == "debug" {
		return g.logger()
	}
	return slog.New(slog.DiscardHandler)
}

// cell is text that is fit for a terminal.
type cell struct {
	text   string
	colour colour // empty for none
}

// plain makes any text safe for a terminal. It gives a dash for none, and ends with dots where it cuts.
func plain(text string, maxBytes int) cell {
	switch clean := strings.TrimSpace(message.Clean(text, maxBytes)); {
	case len(text) > maxBytes:
		return cell{text: clean + "..."}
	case clean == "":
		return cell{text: "-"}
	default:
		return cell{text: clean}
	}
}

// uncut is plain without a limit. Replacing a byte that does not print makes three at most.
func uncut(text string) cell { return plain(text, 3*len(text)) }

// grid writes a table in parts. Its columns only ever widen.
type grid struct {
	colours palette
	widths  []int
	rows    []gridRow
}

type gridRow struct {
	cells []cell
	note  string // goes beneath it
}

func newGrid(headings ...string) *grid {
	g := &grid{colours: stdoutPalette(), widths: make([]int, len(headings))}
	var cells []cell
	for _, heading := range headings {
		cells = append(cells, cell{heading, faint})
	}
	g.add("", cells...)
	return g
}

func (g *grid) add(note string, cells ...cell) {
	for i, c := range cells {
		g.widths[i] = max(g.widths[i], columnsOf(c.text))
	}
	g.rows = append(g.rows, gridRow{cells, note})
}

func (g *grid) flush(to io.Writer) error {
	var text strings.Builder
	for _, row := range g.rows {
		for i, c := range row.cells {
			if c.colour == "" {
				text.WriteString(c.text)
			} else {
				text.WriteString(g.colours.paint(c.colour, c.text))
			}
			if i < len(row.cells)-1 {
				text.WriteString(strings.Repeat(" ", g.widths[i]-columnsOf(c.text)+columnPadding))
			}
		}
		text.WriteString("\n")
		if row.note != "" {
			text.WriteString("    " + row.note + "\n")
		}
	}
	g.rows = nil
	_, err := io.WriteString(to, text.String())
	return err
}

// columnsOf is how wide a text is on a terminal, where East Asian characters take two columns and combining marks none.
func columnsOf(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case r >= utf8.RuneSelf && unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
