// Package discover proposes a configuration for what some sources hold.
//
// What it prints comes from the names of stores, consumers and columns, and from its own vocabulary.
// Samples only choose among those, so no part of a message reaches the output.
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
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/sources"
)

const sampleSize = 20

// Source is somewhere to look. It is named after its kind.
type Source struct {
	Kind     config.Kind
	Settings []Setting
}

// Request says where to look, and whom the configuration is to page.
type Request struct {
	Sources   []Source
	PagerDuty []Setting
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
}

// UnreachableError means that a source could not be listed at all.
type UnreachableError struct {
	Kind  config.Kind
	Cause error
}

func (e *UnreachableError) Error() string { return fmt.Sprintf("%s: %v", e.Kind, e.Cause) }

func (e *UnreachableError) Unwrap() error { return e.Cause }

// Run looks at every source. It fails if one cannot be listed, since a file without it would pass for whole.
func Run(ctx context.Context, request Request) (Result, error) {
	logins, err := load(render(request, nil, true))
	if err != nil {
		return Result{}, err
	}
	var surveys []*survey
	for _, source := range request.Sources {
		s := &survey{kind: source.Kind, doing: request.Doing}
		plan := collectors.Plan{Source: collectors.SourceName(source.Kind), Timeout: request.Timeout, Limits: logins.Limits, Log: request.Log}
		if err := s.run(ctx, logins.Sources[plan.Source], plan); ctx.Err() != nil {
			return Result{}, ctx.Err()
		} else if err != nil {
			return Result{}, &UnreachableError{source.Kind, err}
		}
		surveys = append(surveys, s)
	}
	return conclude(request, surveys)
}

func conclude(request Request, surveys []*survey) (Result, error) {
	var result Result
	for _, s := range surveys {
		result.Unread = append(result.Unread, s.gaps...)
		for _, f := range s.families {
			f.name = unusedName(f.name, func(name string) bool {
				return name == string(collectors.Unassigned) || slices.Contains(result.Families, name)
			})
			result.Families, result.DLQs = append(result.Families, f.name), result.DLQs+len(f.dlqs)
		}
	}
	result.Text = render(request, surveys, false)
	_, err := load(result.Text)
	return result, err
}

// load words its errors without lines, since the user has no file yet.
func load(text string) (*config.Config, error) {
	loaded, err := config.Parse("dlqwatch.yml", []byte(text))
	if invalid, ok := errors.AsType[config.InvalidError](err); ok {
		var lines []string
		for _, remark := range invalid {
			lines = append(lines, remark.Path+": "+remark.Message)
		}
		return nil, errors.New("the configuration would not be valid; check the flags and variables that give:\n" + strings.Join(lines, "\n"))
	}
	return loaded, err
}

// survey is the look at one source.
type survey struct {
	kind   config.Kind
	doing  func(string)
	source collectors.Discoverer
	stores []*store // by name

	families []*family
	gaps     []string
}

// store is a store with the words of its name.
type store struct {
	collectors.FoundStore
	words   words
	watched bool
}

func (s *survey) run(ctx context.Context, settings config.Source, plan collectors.Plan) error {
	source, err := sources.Open(settings, plan)
	if err != nil {
		return err
	}
	defer source.Close()
	discoverer, able := source.(collectors.Discoverer)
	if !able {
		return errors.New("this kind of source cannot be discovered")
	}
	return s.look(ctx, discoverer)
}

func (s *survey) look(ctx context.Context, source collectors.Discoverer) error {
	s.source = source
	s.doing("listing what " + string(s.kind) + " holds")
	estate, err := source.Discover(ctx)
	if err != nil {
		return err
	}
	s.gaps = estate.Gaps
	for _, found := range estate.Stores {
		if !writable(found) {
			s.gaps = append(s.gaps, fmt.Sprintf("%q is left out: a configuration cannot hold its name, or that of a subject or column of it", found.Name))
			continue
		}
		slices.Sort(found.Consumers)
		s.stores = append(s.stores, &store{FoundStore: found, words: wordsOf(found.Name)})
	}
	slices.SortFunc(s.stores, func(a, b *store) int { return strings.Compare(a.Name, b.Name) })
	switch s.kind {
	case config.KafkaSource:
		s.proposeTopics(ctx)
	case config.NATSSource:
		s.proposeStreams(ctx)
	default:
		s.proposeTables(ctx)
	}
	if len(s.families) == 0 {
		s.proposeLagAlone(ctx)
	}
	return nil
}

func writable(found collectors.FoundStore) bool {
	return isLiteral(found.Name) && !slices.ContainsFunc(found.Subjects, func(subject string) bool { return !isLiteral(subject) }) &&
		!slices.ContainsFunc(found.Columns, func(c collectors.Column) bool { return c.Primary && !isLiteral(c.Name) })
}

func (s *survey) sample(ctx context.Context, wanted collectors.Sample) []*message.Message {
	if ctx.Err() != nil {
		return nil
	}
	s.doing("sampling " + wanted.Store)
	if wanted.Count == 0 {
		wanted.Count = sampleSize
	}
	messages, err := s.source.Sample(ctx, wanted)
	if err != nil && !slices.Contains(s.gaps, err.Error()) {
		s.gaps = append(s.gaps, err.Error())
	}
	return messages
}

func (s *survey) find(fits func(*store) bool) *store {
	if i := slices.IndexFunc(s.stores, fits); i >= 0 {
		return s.stores[i]
	}
	return nil
}

// maxLagFamilies keeps the file short enough to read. The rest are named in a comment.
const maxLagFamilies = 20

// proposeLagAlone is for a source without dead letters.
func (s *survey) proposeLagAlone(ctx context.Context) {
	for _, live := range s.stores {
		if len(live.Consumers) > 0 && len(s.families) < maxLagFamilies {
			s.watchStream(ctx, s.family(live.words), live, "")
		}
	}
}
