package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"dlqwatch/internal/testing/servers"
)

type params map[string]any

// command is one WebDriver command, under its names in the standard's HTTP and in Firefox's Marionette.
type command struct{ method, path, marionette string }

var (
	navigate       = command{http.MethodPost, "/url", "WebDriver:Navigate"}
	executeScript  = command{http.MethodPost, "/execute/sync", "WebDriver:ExecuteScript"}
	findElement    = command{http.MethodPost, "/element", "WebDriver:FindElement"}
	clickElement   = command{http.MethodPost, "/element/{id}/click", "WebDriver:ElementClick"}
	performActions = command{http.MethodPost, "/actions", "WebDriver:PerformActions"}
)

// driver sends a command to a browser's session, and gives the value of its answer.
type driver interface {
	send(c command, with params) (json.RawMessage, error)
}

// browser is the window of a real browser, lent to one test.
type browser struct {
	t *testing.T
	driver
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	servers.Check(t, json.Unmarshal(data, &value))
	return value
}

func (b browser) do(c command, with params) json.RawMessage {
	b.t.Helper()
	value, err := b.send(c, with)
	if err != nil {
		b.t.Fatalf("%s %v: %v", c.path, with, err)
	}
	return value
}

// run runs statements of JavaScript in the page.
func (b browser) run(script string) json.RawMessage {
	b.t.Helper()
	return b.do(executeScript, params{"script": script, "args": []string{}})
}

// evaluate gives the value of an expression, or of the promise that it makes.
func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	return decode[T](b.t, b.run("return ("+expression+")"))
}

func (b browser) await(condition string) {
	b.t.Helper()
	servers.Until(b.t, condition, func() bool { return evaluate[bool](b, "Boolean("+condition+")") })
}

// expect fails the test unless a condition holds now.
func (b browser) expect(condition string) {
	b.t.Helper()
	if !evaluate[bool](b, "Boolean("+condition+")") {
		b.t.Errorf("not true: %s", condition)
	}
}

func (b browser) open(url string) {
	b.t.Helper()
	b.do(navigate, params{"url": url})
}

// text is the words that can be seen on the page, without those that are folded away.
func (b browser) text() string {
	b.t.Helper()
	return evaluate[string](b, `document.body.innerText.replace(/\s+/g, " ")`)
}

func (b browser) shows(text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text))
}

// click presses the first link, button, fold or label that has the text.
func (b browser) click(text string) {
	b.t.Helper()
	path := fmt.Sprintf(`//*[self::a or self::button or self::summary or self::label][contains(normalize-space(), %q)]`, text)
	for _, id := range decode[map[string]string](b.t, b.do(findElement, params{"using": "xpath", "value": path})) {
		b.do(clickElement, params{"id": id})
	}
}

// follow clicks, and waits for the page that this leads to.
func (b browser) follow(text string) {
	b.t.Helper()
	b.leave(func() { b.click(text) })
}

func (b browser) leave(by func()) {
	b.t.Helper()
	b.run("window.left = true")
	by()
	b.await(`!window.left && document.readyState === "complete"`)
}

// The keys that have no character.
const (
	tab   = "\uE004"
	enter = "\uE007"
)

// press types into whatever has the focus.
func (b browser) press(keys string) {
	b.t.Helper()
	var actions []params
	for _, key := range keys {
		actions = append(actions, params{"type": "keyDown", "value": string(key)}, params{"type": "keyUp", "value": string(key)})
	}
	b.do(performActions, params{"actions": []params{{"type": "key", "id": "keyboard", "actions": actions}}})
}

// refresh makes the page fetch itself, as it does when a phone brings it back into sight, and waits for the text.
func (b browser) refresh(text string) {
	b.t.Helper()
	b.run(`document.dispatchEvent(new Event("visibilitychange"))`)
	b.shows(text)
}
