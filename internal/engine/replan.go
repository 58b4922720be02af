package engine

import (
	"reflect"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// A source that adopts is given other DLQs while it runs, so that one team's change leaves the stores of all others alone.
// Its letter lane is halted for that, so that no reading is made under one plan and taken under another.

// haltWait is how long a reload waits for letter lanes to halt. A source that takes longer is opened anew.
const haltWait = time.Second

// letterState says whether a source's letter lane runs.
type letterState uint8

const (
	lettersRunning letterState = iota
	lettersHalting
	lettersHalted
)

func (s *source) haltLetters() {
	if s.letters == lettersRunning {
		s.letters = lettersHalting
		s.runner.HaltLetters()
	}
}

// resumeLetters has a halted source go on under a plan. All its lanes read at once, as after being opened.
func (s *source) resumeLetters(plan collectors.Plan) {
	s.runner.ResumeLetters(plan.DLQs, collectors.ChangedStores(s.plan, plan))
	s.plan, s.letters, s.lettersUnread = plan, lettersRunning, true
	for _, lane := range s.runner.Lanes {
		if lane != collectors.LetterLane && lane != collectors.StoreLane {
			s.runner.Wake(lane)
		}
	}
}

// canReplan reports whether a plan differs from the running one at most in entries of `dlqs` that name their store.
func (s *source) canReplan(plan collectors.Plan) bool {
	rest := func(p collectors.Plan) collectors.Plan {
		all := p.DLQs
		p.DLQs = nil
		for i := range all {
			if all[i].Pattern != nil {
				p.DLQs = append(p.DLQs, all[i])
			}
		}
		return p
	}
	return s.plan.Adopter != "" && s.runner.CanReplan() && reflect.DeepEqual(rest(s.plan), rest(plan))
}

// haltForReload halts the letter lanes to which a configuration gives other DLQs, and reports whether there are any.
func (e *Engine) haltForReload(cfg *config.Config) (some bool) {
	if len(cfg.Adopters) == 0 {
		return false
	}
	for _, plan := range e.withStoredAdoptions(cfg).Plans() {
		if s := e.unchangedSource(cfg, plan.Source); s != nil && s.canReplan(plan) && !reflect.DeepEqual(s.plan, plan) {
			s.haltLetters()
			some = true
		}
	}
	return some
}

// takeHalt makes the change that a source was halted for. A reload waits until all that it has halted have stopped.
func (e *Engine) takeHalt(s *source, now time.Time) {
	s.letters = lettersHalted
	switch {
	case e.waitingReload == nil:
		e.applyAdoptions(now)
	case len(e.sourcesIn(lettersHalting)) == 0:
		e.finishReload(now)
	}
}

func (e *Engine) sourcesIn(state letterState) (sources []*source) {
	for _, s := range e.sources {
		if s.letters == state {
			sources = append(sources, s)
		}
	}
	return sources
}

// dlqsEdited reports whether an edit has changed a family's DLQs on a source, so that what was read of them no longer holds.
func dlqsEdited(before, after *config.Family, source collectors.SourceName) bool {
	on := func(f *config.Family) (watches []collectors.DLQWatch) {
		for _, dlq := range f.DLQs {
			if dlq.Source == source {
				watches = append(watches, dlq.DLQWatch)
			}
		}
		return watches
	}
	return before != nil && after.AdoptedBy == "" && !reflect.DeepEqual(on(before), on(after))
}
