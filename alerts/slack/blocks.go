package slack

import (
	"slices"
	"strings"

	"dlqwatch/alerts/notify"
)

// Slack counts its limits in characters. These are in bytes, which are never fewer.
const (
	maxHeaderBytes  = 150
	maxSectionBytes = 3000
	// maxNotificationBytes is about what a locked phone shows.
	maxNotificationBytes = 300
)

// message is the body of a request.
type message struct {
	// Text is what a notification shows. The channel shows the blocks.
	Text        string  `json:"text"`
	Blocks      []block `json:"blocks"`
	Markdown    bool    `json:"mrkdwn"`
	UnfurlLinks bool    `json:"unfurl_links"`
	UnfurlMedia bool    `json:"unfurl_media"`
}

type block struct {
	Type     string `json:"type"`
	Text     *text  `json:"text,omitempty"`
	Elements []text `json:"elements,omitempty"`
}

type text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

var (
	// In a notification, angle brackets make mentions and links. The spaces of no width are for servers that show
	// this text, and that make a mention of any @name and a link of any address.
	notificationEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.")
	addressEscaper      = strings.NewReplacer("&", "&amp;", "<", "%3C", ">", "%3E", "|", "%7C", " ", "%20")
)

// newMessage leaves out the blocks that are empty, which Slack would refuse.
func newMessage(notification string, blocks ...block) message {
	return message{
		Text:   notificationEscaper.Replace(shorten(notification, maxNotificationBytes)),
		Blocks: slices.DeleteFunc(blocks, func(b block) bool { return b.Type == "" }),
	}
}

// plain is text in which Slack looks for no mention, link, emoji or formatting. All that a letter may have written goes in one.
func plain(content string, maxBytes int) *text {
	return &text{Type: "plain_text", Text: shorten(content, maxBytes), Emoji: new(false)}
}

func header(title string) block { return block{Type: "header", Text: plain(title, maxHeaderBytes)} }

// section shows the lines that are not empty, one beneath the other.
func section(lines ...string) block {
	content := join("\n", lines...)
	if content == "" {
		return block{}
	}
	return block{Type: "section", Text: plain(content, maxSectionBytes)}
}

// smallPrint shows a line in grey.
func smallPrint(line string) block {
	if line == "" {
		return block{}
	}
	return block{Type: "context", Elements: []text{*plain(line, maxLeadBytes)}}
}

// linkRow shows as many of the links as fit. It is the only text with markup, and their names are dlqwatch's own.
func linkRow(links []notify.Link) block {
	var row string
	for _, link := range links {
		longer := join("  ·  ", row, "<"+addressEscaper.Replace(link.Href)+"|"+link.Text+">")
		if len(longer) <= maxSectionBytes {
			row = longer
		}
	}
	if row == "" {
		return block{}
	}
	return block{Type: "section", Text: &text{Type: "mrkdwn", Text: row, Verbatim: true}}
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// shorten cuts a text between two characters, and marks the cut.
func shorten(content string, maxBytes int) string {
	const ellipsis = "…"
	if len(content) <= maxBytes {
		return content
	}
	return strings.ToValidUTF8(content[:maxBytes-len(ellipsis)], "") + ellipsis
}
