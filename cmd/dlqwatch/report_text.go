package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// writeChapters is for a terminal.
func writeChapters(out io.Writer, chapters []chapter) {
	for i, c := range chapters {
		if i > 0 {
			fmt.Fprint(out, "\n\n")
		}
		title := uncut(c.title).text
		fmt.Fprintf(out, "%s\n%s\n", title, strings.Repeat("=", len(title)))
		for _, line := range c.lines {
			fmt.Fprintln(out, uncut(line).text)
		}
		for _, t := range c.tables {
			writeTable(out, t)
		}
	}
}

func writeTable(out io.Writer, t reportTable) {
	if len(t.rows) == 0 {
		return
	}
	fmt.Fprintln(out)
	if t.title != "" {
		fmt.Fprintln(out, t.title)
	}
	g := newGrid(each(t.headings, strings.ToUpper)...)
	for _, row := range t.rows {
		g.add("", each(row, uncut)...)
	}
	_ = g.flush(out) // The caller's buffer keeps the first error.
	if t.note != "" {
		fmt.Fprintln(out, t.note)
	}
}

func writeMarkdown(out io.Writer, chapters []chapter) {
	for i, c := range chapters {
		if i == 0 {
			fmt.Fprintf(out, "# %s\n", markdownText(c.title))
		} else {
			fmt.Fprintf(out, "\n## %s\n", markdownText(c.title))
		}
		if len(c.lines) > 0 {
			fmt.Fprintf(out, "\n%s\n", strings.Join(each(c.lines, markdownText), "\n"))
		}
		for _, t := range c.tables {
			writeMarkdownTable(out, t)
		}
	}
}

func writeMarkdownTable(out io.Writer, t reportTable) {
	if len(t.rows) == 0 {
		return
	}
	if t.title != "" {
		fmt.Fprintf(out, "\n### %s\n", t.title)
	}
	fmt.Fprintf(out, "\n| %s |\n|%s\n", strings.Join(t.headings, " | "), strings.Repeat("---|", len(t.headings)))
	for _, row := range t.rows {
		fmt.Fprintf(out, "| %s |\n", strings.Join(each(row, markdownText), " | "))
	}
	if t.note != "" {
		fmt.Fprintf(out, "\n%s\n", t.note)
	}
}

var (
	// markup also breaks up the two beginnings by which a bare address becomes a link.
	markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "`", "\\`", "|", `\|`, "*", `\*`, "[", `\[`, "]", `\]`,
		"~", `\~`, "$", `\$`, "://", `\://`, "www.", `www\.`)
	// An underscore has no meaning between two letters or digits.
	underscores = regexp.MustCompile(`[\pL\pN](_[\pL\pN])+|_`)
	// GitHub looks for mentions after it has undone escapes, so only a code span keeps @name from notifying somebody.
	mentions = regexp.MustCompile(`(?:^|[^A-Za-z0-9])(@[A-Za-z0-9][\w@/-]*)`)
)

// markdownText is one line that Markdown shows as it is, inside a table's cell too.
func markdownText(text string) string {
	text = uncut(text).text
	var out strings.Builder
	done := 0
	for _, at := range mentions.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(escapeMarkup(text[done:at[2]]) + "`" + text[at[2]:at[3]] + "`")
		done = at[3]
	}
	return out.String() + escapeMarkup(text[done:])
}

func escapeMarkup(text string) string {
	return underscores.ReplaceAllStringFunc(markup.Replace(text), func(found string) string {
		if found == "_" {
			return `\_`
		}
		return found
	})
}

func each[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}
