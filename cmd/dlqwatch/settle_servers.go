package main

import (
	"context"
	"errors"
	"net/http"

	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
)

// replicas is the processes that run a family.
type replicas struct {
	clients []*api.Client
	// selection is the largest of theirs, and is the one that is shown and then settled on all of them.
	selection api.Settled
	// missed has the errors of the servers that could not be asked, and that may run the family too.
	missed []error
}

// findReplicas asks every server what it would select. It fails if none that runs the family answers.
func findReplicas(ctx context.Context, clients []*api.Client, request api.SettleRequest) (*replicas, error) {
	request.DryRun = true
	answers, errs := askAll(clients, func(client *api.Client) (api.Settled, error) { return client.Settle(ctx, request) })

	found := &replicas{}
	for i, err := range errs {
		switch {
		case err == nil:
			if len(found.clients) == 0 || answers[i].Letters > found.selection.Letters {
				found.selection = answers[i]
			}
			found.clients = append(found.clients, clients[i])
		case api.StatusOf(err) != http.StatusNotFound: // The family is another shard's.
			found.missed = append(found.missed, err)
		}
	}
	switch {
	case len(found.clients) > 0:
		return found, nil
	case len(found.missed) > 0:
		return nil, errors.Join(found.missed...)
	default:
		return nil, errors.Join(errs...)
	}
}

// settle has each server decide the selection under one id, which a journal takes once. It returns the answers by server,
// and adds the errors to missed.
func (s *replicas) settle(ctx context.Context, request api.SettleRequest) map[*api.Client]api.Settled {
	request.Shown = s.selection.Shown
	answers := map[*api.Client]api.Settled{}
	for _, client := range s.clients {
		answer, err := client.Settle(ctx, request)
		if outcomeIsUnknown(err) && ctx.Err() == nil {
			// Only a success says more than the first attempt did.
			if repeated, repeatErr := client.Settle(ctx, request); repeatErr == nil {
				answer, err = repeated, nil
			}
		}
		if err != nil {
			s.missed = append(s.missed, err)
		} else {
			answers[client] = answer
		}
	}
	return answers
}

func outcomeIsUnknown(err error) bool {
	refusal, refused := errors.AsType[*access.Refusal](err)
	return errors.Is(err, api.ErrNoAnswer) || (refused && refusal.Status == http.StatusGatewayTimeout)
}

// reportMissed tells of the servers that could not be asked. They are only worth a note where a journal brings them the same decisions.
func (s *replicas) reportMissed() exitStatus {
	for _, err := range s.missed {
		remark("warning: ", err.Error())
	}
	if len(s.missed) > 0 && !s.selection.Shared {
		return unreadable
	}
	return fine
}
