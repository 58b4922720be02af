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
	var order []string
	counts := map[string]int{}
	for _, event := range events {
		word := strings.ToLower(statusOf(event).word)
		if counts[word]++; counts[word] == 1 {
			order = append(order, word)
		}
	}
	for i, word := range order {
		order[i] = fmt.Sprint(counts[word], " ", word)
	}
	return statusOf(events[0]).sign + " " + strings.Join(order, ", ")
}

// names lists events by their family, under their status and rule, and counts those for which there is no room.
func names(events []notify.Event) (blocks []block) {
	var content, heading string
	used := 0
	for i, event := range events {
		page := event.Content()
		own := statusOf(event).String() + ", " + string(page.Rule) + ": "
		if used+len(own)+len(page.Component) > maxNamesBytes {
			return append(blocks, section(content), section(fmt.Sprintf("And %d more, which the status page lists.", len(events)-i)))
		}
		if len(content)+len(own)+len(page.Component) >= maxSectionBytes {
			blocks, content, heading = append(blocks, section(content)), "", ""
		}
		before := len(content)
		if own == heading {
			content += ", " + page.Component
		} else {
			content, heading = join("\n", content, own+page.Component), own
		}
		used += len(content) - before
	}
	return append(blocks, section(content))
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
