// Package discover proposes a configuration for what some sources hold.
//
// What it prints comes from the names of stores, consumers, columns and fields, and from its own vocabulary.
// Samples only choose among those, so no value in a message reaches the output.
package discover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/collectors/discovery"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
)

// Source is somewhere to look. It is named after its kind.
type Source struct {
	Kind     *descriptor.Kind
	Settings []discovery.Setting
}

// Request says where to look, and whom the configuration is to page.
type Request struct {
	Sources   []Source
	PagerDuty []discovery.Setting
	Timeout   time.Duration // of one request
	// Doing is told of each step.
	Doing func(step string)
	Log   *slog.Logger
}

// Result is a configuration that is valid in this process's environment.
type Result struct {
	Text     string
	Families []string
	DLQs     int
	// Unread says what could not be looked at, and why.
	Unread []string
	Notes  discovery.Notes
}

// UnreachableError means that a source could not be listed at all.
type UnreachableError struct {
	Kind  *descriptor.Kind
	Cause error
}

func (e *UnreachableError) Error() string { return fmt.Sprintf("%s: %v", e.Kind, e.Cause) }

func (e *UnreachableError) Unwrap() error { return e.Cause }

// Run looks at every source. It fails if one cannot be listed, since a file without it would pass for whole.
func Run(ctx context.Context, request Request) (Result, error) {
	logins, err := load(request, render(request, nil, true))
	if err != nil {
		return Result{}, err
	}
	var surveys []*discovery.Survey
	for _, source := range request.Sources {
		s := source.Kind.NewSurvey(request.Doing)
		plan := collectors.Plan{Source: collectors.SourceName(source.Kind.Name), Timeout: request.Timeout, Limits: logins.Limits, Log: request.Log}
		if err := look(ctx, s, logins.Sources[plan.Source], plan); ctx.Err() != nil {
			return Result{}, ctx.Err()
		} else if err != nil {
			return Result{}, &UnreachableError{source.Kind, err}
		}
		surveys = append(surveys, s)
	}
	return conclude(request, surveys)
}

func conclude(request Request, surveys []*discovery.Survey) (Result, error) {
	var result Result
	for _, s := range surveys {
		result.Unread, result.Notes = append(result.Unread, s.Gaps...), append(result.Notes, s.Notes...)
		for _, f := range s.Families {
			f.Name = discovery.UnusedName(f.Name, func(name string) bool {
				return name == string(collectors.Unassigned) || slices.Contains(result.Families, name)
			})
			result.Families, result.DLQs = append(result.Families, f.Name), result.DLQs+f.DLQs()
		}
	}
	result.Text = render(request, surveys, false)
	_, err := load(request, result.Text)
	return result, err
}

// load words its errors without lines, since the user has no file yet.
func load(request Request, text string) (*config.Config, error) {
	var kinds []*descriptor.Kind
	for _, source := range request.Sources {
		kinds = append(kinds, source.Kind)
	}
	loaded, err := config.Parse("dlqwatch.yml", []byte(text), kinds)
	if invalid, ok := errors.AsType[decode.InvalidError](err); ok {
		var lines []string
		for _, remark := range invalid {
			lines = append(lines, remark.Path+": "+remark.Message)
		}
		return nil, errors.New("the configuration would not be valid; check the flags and variables that give:\n" + strings.Join(lines, "\n"))
	}
	return loaded, err
}

func look(ctx context.Context, s *discovery.Survey, settings config.Source, plan collectors.Plan) error {
	source, err := settings.Open(plan)
	if err != nil {
		return err
	}
	defer source.Close()
	discoverer, err := collectors.AsDiscoverer(source)
	if err != nil {
		return err
	}
	return s.Look(ctx, discoverer)
}
