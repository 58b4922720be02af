package jetstream

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

type denial struct {
	err   error
	until time.Time
}

const (
	denialMemory = time.Second
	renewAfter   = time.Minute
)

var deniedSubject = regexp.MustCompile(`(?i)for (publish|subscription) to "([^"]+)"`)

// handleError ends the calls that the server refused: to the caller a denial would look like a timeout.
func (s *session) handleError(_ *nats.Conn, _ *nats.Subscription, err error) {
	match := deniedSubject.FindStringSubmatch(err.Error())
	switch {
	case !errors.Is(err, nats.ErrPermissionViolation) || match == nil:
	case strings.EqualFold(match[1], "publish"):
		s.deny(match[2])
	default:
		s.refuse(&sourceError{fmt.Sprintf(
			"permission denied: allow this NATS user to subscribe to %s.>, or set inbox_prefix to one that it may use",
			inboxPrefix(s.inbox))})
	}
}

func (s *session) deny(subject string) {
	err := fmt.Errorf("%w: allow this NATS user to publish to %s", errDenied, subject)
	// A server takes its own domain out of a subject before it checks the right.
	if operation, ok := strings.CutPrefix(subject, defaultPrefix+"."); ok {
		subject = s.prefix + "." + operation
	}
	s.mu.Lock()
	s.denials[subject] = denial{err, time.Now().Add(denialMemory)}
	if s.renewAt.IsZero() && !isOptional(subject) {
		s.renewAt = time.Now().Add(renewAfter)
	}
	s.mu.Unlock()
	s.fail(subject, err)
}

func isOptional(subject string) bool {
	return strings.Contains(subject, endpointSubjects[directGet]) || strings.HasSuffix(subject, endpointSubjects[streamList])
}

// inboxPrefix drops the random token that ends an inbox.
func inboxPrefix(inbox string) string {
	inbox = strings.TrimSuffix(inbox, ".")
	return inbox[:strings.LastIndexByte(inbox, '.')]
}
