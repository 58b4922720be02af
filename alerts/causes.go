package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/message"
)

// maxCauses bounds the causes on a page, whatever `limits.label_values` allows.
const maxCauses = 100

// title names a cause without its text, so it may be logged.
func (c Cause) title() string {
	title := cmp.Or(c.Class, "an error without a class")
	if c.Frame != "" {
		title += " in " + c.Frame
	}
	return title
}

// causeLines describes each cause. Where no letter says why it failed there is nothing to describe.
func (w pageWriter) causeLines(causes []Cause) []string {
	if len(causes) == 1 && causes[0].ID == message.Other {
		return nil
	}
	return lines(causes, maxCauses, w.causeLine)
}

func (w pageWriter) causeLine(c Cause) string {
	letters := count(float64(c.Letters), [2]string{"letter", "letters"})
	switch {
	case c.ID == message.Other:
		return letters + " with another cause, or none that is known."
	case c.Letters == 0:
		letters = "None pending now"
	}
	what := c.title()
	if w.errors == notify.MaskedErrors && c.Text != "" {
		what += fmt.Sprintf(`, "%s"`, w.withoutKeys(c.Text))
	}
	sentences := []string{letters + ": " + what}
	if len(c.Consumers) > 0 {
		sentences = append(sentences, "Failed in "+strings.Join(c.Consumers, ", "))
	}
	if !c.Oldest.IsZero() && !c.Oldest.Equal(c.First) {
		sentences = append(sentences, "Waiting since "+stamp(c.Oldest))
	}
	if !c.First.IsZero() {
		began := phrase(labelled("version", c.Version), labelled("release", c.Release))
		sentences = append(sentences, phrase("First seen "+stamp(c.First), labelled("with", began)))
	}
	return strings.Join(append(sentences, "Cause "+string(c.ID)), ". ")
}

// traceLink leads to the trace of the newest letter that has one, or is empty.
func (w pageWriter) traceLink(newest []Letter) notify.Link {
	i := slices.IndexFunc(newest, func(l Letter) bool { return l.TraceID != "" })
	if i < 0 {
		return notify.Link{}
	}
	link := notify.Link{Href: w.TraceURL.Link(newest[i].TraceID), Text: "Trace of the newest letter"}
	if i > 0 {
		link.Text = "Trace of a recent letter"
	}
	return link
}

// failedIn names the consumers that some causes failed in, or returns "".
func failedIn(causes []Cause, letters []Letter) string {
	var consumers []string
	for _, c := range causes {
		for _, name := range c.Consumers {
			named := slices.ContainsFunc(letters, func(l Letter) bool { return l.Consumer == name })
			if named && !slices.Contains(consumers, name) {
				consumers = append(consumers, name)
			}
		}
	}
	return labelled("failed in", some(consumers, 2))
}
