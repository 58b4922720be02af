package config_test

import (
	"testing"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/config"
	"dlqwatch/rules"
)

func TestSeveralReceiversOfSeveralKinds(t *testing.T) {
	c := load(t, `
sources: {main: {kafka: {brokers: [localhost:9092]}}}
receivers:
  oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}
  chat: {slack: {url: "https://example.com/a"}}
  tickets: {webhook: {url: "https://example.com/b"}}
defaults:
  receiver: [chat, oncall, chat]
  rules: {dlq-age: {receiver: tickets}, lag-age: {receiver: tickets}}
families:
  booking:
    dlqs: [{source: main, topic: a}]
    rules: {blind: {receiver: []}, dlq-age: {above: 5m}, lag-age: {receiver: null}}
`)
	equal(t, "chat", c.Receivers["chat"].Options, notify.Options{MinSeverity: rules.Warning, PageKeys: notify.NoKeys, PageErrors: notify.NoErrors})
	equal(t, "tickets", c.Receivers["tickets"].Options, notify.Options{MinSeverity: rules.Warning, PageKeys: notify.PlainKeys, PageErrors: notify.NoErrors})
	equal(t, "the keys of the history, which a chat does not hide", c.History.Keys, config.RecordPlainKeys)
	all := c.Family("booking").Rules
	for name, want := range map[rules.Name][]string{"dlq-growth": {"chat", "oncall"}, "lag-age": {"chat", "oncall"}, "dlq-age": {"tickets"}, "blind": {}} {
		equal(t, string(name), all[name].Receivers, want)
	}
	equal(t, "the main receiver", c.MainReceiver(all["dlq-growth"].Receivers), "oncall")
}
