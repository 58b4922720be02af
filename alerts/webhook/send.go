package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/rules"
)

// body is the JSON of one event. Every field is always there.
type body struct {
	Action   string         `json:"action"`
	DedupKey string         `json:"dedup_key"`
	Family   string         `json:"family"`
	Rule     rules.Name     `json:"rule"`
	Severity rules.Severity `json:"severity"`
	Owner    string         `json:"owner"`
	Summary  string         `json:"summary"`
	Details  notify.Details `json:"details"`
	Links    []notify.Link  `json:"links"`
}

func send(ctx context.Context, client *http.Client, events []notify.Event) notify.Outcome {
	event, page := events[0], events[0].Content()
	data, _ := json.Marshal(body{ // It holds only text and whole numbers.
		Action: event.Action(), DedupKey: event.DedupKey, Family: page.Details.Family, Rule: page.Rule, Severity: page.Severity,
		Owner: page.Details.Owner, Summary: page.Summary, Details: page.Details, Links: append([]notify.Link{}, page.Links...),
	})
	answer := notify.PostJSON(ctx, client, event.Route.Key, headerFor(event, data), data)
	if answer.Status/100 == 2 {
		return notify.Outcome{Result: notify.Accepted}
	}
	// The body is not quoted, since an unknown program may echo any part of the address or the event in it.
	return answer.Failure("", http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity)
}

func headerFor(event notify.Event, data []byte) http.Header {
	id, timestamp := idOf(event), strconv.FormatInt(time.Now().Unix(), 10)
	header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	if key, _ := signingKey(string(event.Route.SigningKey)); len(key) > 0 { // Config.Route has checked it.
		header.Set("Webhook-Signature", signature(key, id, timestamp, data))
	}
	return header
}

func signature(key []byte, id, timestamp string, data []byte) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, data)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// idOf is made of what is stored with an event, so it is the same in every attempt, even after a restart or a rename.
func idOf(event notify.Event) string {
	sum := sha256.Sum256(fmt.Appendln(nil, string(event.Route.Key), event.DedupKey, event.Action(), event.Content().Time.UnixNano()))
	return fmt.Sprintf("msg_%x", sum[:16])
}
