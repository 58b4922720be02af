package slack

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"dlqwatch/alerts/notify"
)

// With these a digest stays under the 13,000 characters at which Slack has been seen to refuse a message.
const (
	// maxDescribed is how many events of a digest get a line of their own.
	maxDescribed = 10
	// maxNamesBytes is the room for the names of the others.
	maxNamesBytes = 2 * maxSectionBytes
)

// digest is one message for several events, which come most urgent first.
func digest(events []notify.Event) message {
	title := tally(events)
	blocks := []block{header(title)}
	described := events[:min(len(events), maxDescribed)]
	for _, event := range described {
		blocks = append(blocks, section(shorten(statusOf(event).String()+": "+event.Content().Summary, maxLineBytes)))
	}
	blocks = append(blocks, names(events[len(described):])...)
	return newMessage(title+". "+events[0].Content().Summary, append(blocks, linkRow(overview(events)))...)
}

// tally is the sign of the most urgent event, and how many there are of each status: "🔴 2 critical, 31 warning".
func tally(events []notify.Event) string {
	words, groups := grouped(events, func(e notify.Event) string { return strings.ToLower(statusOf(e).word) })
	for i, word := range words {
		words[i] = fmt.Sprint(len(groups[word]), " ", word)
	}
	return statusOf(events[0]).sign + " " + strings.Join(words, ", ")
}

// names lists the families of some events under their status and rule, and counts those for which there is no room.
func names(events []notify.Event) (blocks []block) {
	headings, groups := grouped(events, func(e notify.Event) string { return statusOf(e).String() + ", " + string(e.Content().Rule) + ": " })
	var content string
	used, left := 0, len(events)
	for _, heading := range headings {
		for i, event := range groups[heading] {
			name := event.Content().Component
			if used+len(heading)+len(name) > maxNamesBytes {
				return append(blocks, section(content), section(fmt.Sprintf("And %d more.", left)))
			}
			if len(content)+len(heading)+len(name) >= maxSectionBytes {
				blocks, content = append(blocks, section(content)), ""
			}
			before := len(content)
			if i == 0 || content == "" {
				content = join("\n", content, heading+name)
			} else {
				content += ", " + name
			}
			used, left = used+len(content)-before, left-1
		}
	}
	return append(blocks, section(content))
}

// grouped sorts events under their labels, which it returns in the order in which they first appear.
func grouped(events []notify.Event, labelOf func(notify.Event) string) (labels []string, groups map[string][]notify.Event) {
	groups = map[string][]notify.Event{}
	for _, event := range events {
		label := labelOf(event)
		if groups[label] == nil {
			labels = append(labels, label)
		}
		groups[label] = append(groups[label], event)
	}
	return labels, groups
}

// overview links to the status page of all families, if the events have one.
func overview(events []notify.Event) []notify.Link {
	i := slices.IndexFunc(events, func(e notify.Event) bool { return e.Content().StatusURL != "" })
	if i < 0 {
		return nil
	}
	address, err := url.Parse(events[i].Content().StatusURL)
	if err != nil {
		return nil
	}
	address.RawQuery, address.Fragment = "", ""
	return []notify.Link{{Href: address.String(), Text: "Status page"}}
}
