package pagerduty

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	api "github.com/PagerDuty/go-pagerduty"

	"dlqwatch/alerts/notify"
)

func send(ctx context.Context, client *http.Client, events []notify.Event) notify.Outcome {
	exchange := &exchange{client: client}
	service := api.NewClient("", api.WithV2EventsAPIEndpoint(events[0].Route.URL))
	service.HTTPClient = exchange
	_, err := service.ManageEventWithContext(ctx, eventFor(events[0]))
	exchange.answer.Err = cmp.Or(exchange.answer.Err, err)
	return outcomeOf(exchange.answer)
}

func eventFor(e notify.Event) *api.V2Event {
	event := &api.V2Event{RoutingKey: string(e.Route.Key), Action: e.Action(), DedupKey: e.DedupKey}
	page := e.Page
	if page == nil {
		return event
	}
	event.Client, event.ClientURL = "dlqwatch", page.StatusURL
	event.Payload = &api.V2Payload{
		Summary:   page.Summary,
		Source:    "dlqwatch/" + page.Instance,
		Severity:  string(page.Severity),
		Timestamp: page.Time.UTC().Format(time.RFC3339),
		Component: page.Component,
		Group:     page.Details.Owner,
		Class:     string(page.Rule),
		Details:   page.Details,
	}
	for _, link := range page.Links {
		event.Links = append(event.Links, link)
	}
	return event
}

// exchange makes one request for go-pagerduty, and keeps what its errors lose:
// the cause of a failure, the reason for a 400 and Retry-After.
type exchange struct {
	client *http.Client
	answer notify.Answer
}

func (e *exchange) Do(request *http.Request) (*http.Response, error) {
	if e.answer = notify.Do(e.client, request); e.answer.Err != nil {
		return nil, e.answer.Err
	}
	return &http.Response{StatusCode: e.answer.Status, Header: e.answer.Header, Body: io.NopCloser(strings.NewReader(e.answer.Body))}, nil
}

func outcomeOf(answer notify.Answer) notify.Outcome {
	var reply api.V2EventResponse
	said := answer.Body
	if json.Unmarshal([]byte(answer.Body), &reply) == nil {
		parts := append([]string{reply.Message}, reply.Errors...)
		said = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	} else if answer.IsWebPage() {
		said = "a web page, which the Events API does not send: check the receiver's url and proxy"
	}
	if answer.Status == http.StatusAccepted || (answer.Status/100 == 2 && reply.Status == "success") {
		return notify.Outcome{Result: notify.Accepted}
	}
	return answer.Failure(said, http.StatusBadRequest)
}
