// Package webhooktest is a stand-in for a program that receives the webhook. It verifies signatures with the library
// of the Standard Webhooks specification.
package webhooktest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"dlqwatch/internal/testing/servers/hooktest"
)

const (
	// Token is the secret end of Path, such as many real webhooks have.
	Token = "hookToken0123456789"
	Path  = "/hook/" + Token
	// Secret is a valid signing secret.
	Secret = "whsec_c3RhbmQtaW4gc2lnbmluZyBzZWNyZXQgMDEyMzQ1Njc="
)

// An Event is what was posted.
type Event struct {
	ID       string `json:"-"` // from the header
	Action   string
	DedupKey string `json:"dedup_key"`
	Family   string
	Rule     string
	Severity string
	Owner    string
	Summary  string
	Details  map[string]json.RawMessage
	Links    []struct{ Href, Text string }
}

// Service is the stand-in.
type Service = hooktest.Service[Event]

// NewService returns a stand-in that listens nowhere. Unless the secret is empty, it answers 401 to what is not signed with it.
func NewService(secret string) *Service {
	return hooktest.NewService(func(request *hooktest.Request[Event], _ []hooktest.Request[Event]) *hooktest.Fault {
		decoder := json.NewDecoder(bytes.NewReader(request.Body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request.Content); err != nil {
			return &hooktest.Fault{Status: http.StatusBadRequest, Body: err.Error()}
		}
		request.Content.ID = request.Header.Get(standardwebhooks.HeaderWebhookID)
		if secret == "" {
			return nil
		}
		verifier, err := standardwebhooks.NewWebhook(secret)
		if err == nil {
			err = verifier.Verify(request.Body, request.Header)
		}
		if err != nil {
			return &hooktest.Fault{Status: http.StatusUnauthorized, Body: err.Error()}
		}
		return nil
	})
}

// A Server is a [Service] on a loopback port.
type Server struct {
	*Service
	// URL is the whole address of the webhook.
	URL string
}

// New starts a stand-in that lasts for the test.
func New(tb testing.TB, secret string) *Server {
	tb.Helper()
	service := NewService(secret)
	return &Server{service, service.Listen(tb) + Path}
}
