// Package slacktest is a stand-in for Slack's incoming webhooks. Each path is a channel that takes one message a second,
// and a message must keep to the limits of blocks.
package slacktest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"dlqwatch/internal/testing/servers/hooktest"
)

// Path has the form of a real webhook's. Its last part is the Token.
const (
	Token = "standInToken0123456789ab"
	Path  = "/services/T000/B000/" + Token
)

const (
	maxBlocks       = 50
	maxHeaderRunes  = 150
	maxTextRunes    = 3000
	maxElements     = 10
	maxMessageRunes = 13000
)

// A Message is what was posted.
type Message struct {
	// Text is what a notification shows.
	Text   string
	Blocks []Block
}

// A Block is a header, a section or a line of context.
type Block struct {
	Type     string
	Text     *Text
	Elements []Text
}

// A Text is of the type plain_text or mrkdwn.
type Text struct{ Type, Text string }

// Service is the stand-in.
type Service = hooktest.Service[Message]

// NewService returns a stand-in that listens nowhere.
func NewService() *Service { return hooktest.NewService(judge) }

// A Server is a [Service] on a loopback port.
type Server struct {
	*Service
	// URL is the address of one channel's webhook.
	URL string
}

// New starts a stand-in that lasts for the test.
func New(tb testing.TB) *Server {
	tb.Helper()
	service := NewService()
	return &Server{service, service.Listen(tb) + Path}
}

func judge(request *hooktest.Request[Message], earlier []hooktest.Request[Message]) *hooktest.Fault {
	tooSoon := func(other hooktest.Request[Message]) bool {
		return other.Accepted && other.Path == request.Path && request.At.Sub(other.At) < time.Second
	}
	switch m := &request.Content; {
	case !utf8.Valid(request.Body) || json.Unmarshal(request.Body, m) != nil:
		return &hooktest.Fault{Status: http.StatusBadRequest, Body: "invalid_payload"}
	case m.Text == "" && len(m.Blocks) == 0:
		return &hooktest.Fault{Status: http.StatusBadRequest, Body: "no_text"}
	case len(m.Blocks) > maxBlocks || slices.ContainsFunc(m.Blocks, Block.invalid) || utf8.RuneCountInString(m.Shown()) > maxMessageRunes:
		return &hooktest.Fault{Status: http.StatusBadRequest, Body: "invalid_blocks"}
	case slices.ContainsFunc(earlier, tooSoon):
		return &hooktest.Fault{Status: http.StatusTooManyRequests, Body: "rate_limited", RetryAfter: time.Second}
	}
	return nil
}

func (b Block) invalid() bool {
	switch b.Type {
	case "header":
		return b.Text == nil || b.Text.Type != "plain_text" || b.Text.invalid(maxHeaderRunes)
	case "section":
		return b.Text == nil || b.Text.invalid(maxTextRunes)
	case "context":
		return len(b.Elements) == 0 || len(b.Elements) > maxElements || slices.ContainsFunc(b.Elements, func(t Text) bool { return t.invalid(maxTextRunes) })
	}
	return true
}

func (t Text) invalid(maxRunes int) bool {
	return (t.Type != "plain_text" && t.Type != "mrkdwn") || t.Text == "" || utf8.RuneCountInString(t.Text) > maxRunes
}

func (m Message) texts() (texts []Text) {
	for _, block := range m.Blocks {
		if block.Text != nil {
			texts = append(texts, *block.Text)
		}
		texts = append(texts, block.Elements...)
	}
	return texts
}

// Title is the text of the first block.
func (m Message) Title() string { return m.texts()[0].Text }

// Shown is the text of all blocks, one beneath the other.
func (m Message) Shown() string {
	var lines []string
	for _, text := range m.texts() {
		lines = append(lines, text.Text)
	}
	return strings.Join(lines, "\n")
}

var markup = regexp.MustCompile(`<[^<>]*>|@(?:channel|here|everyone)\b|\w+://`)

// Markup lists all that Slack would turn into a mention or a link.
func (m Message) Markup() []string {
	found := markup.FindAllString(m.Text, -1)
	for _, text := range m.texts() {
		if text.Type == "mrkdwn" {
			found = append(found, markup.FindAllString(text.Text, -1)...)
		}
	}
	return found
}
