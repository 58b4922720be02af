// Package postgres reads dead-letter tables and SQL signals. Every statement that holds SQL from the
// configuration runs in a read-only transaction, with a timeout that the server enforces.
package postgres

import "dlqwatch/collectors"

type source struct {
	settings Config
	plan     collectors.Plan
	letters  *letterLane   // nil without tables
	signals  *signalLane   // nil without queries
	doneWhen *doneWhenLane // nil without `done_when`
	// discovery connects only if the tables are listed.
	discovery *session
	listed    catalogListing
}

// Open returns a source for the plan. It does no I/O.
func Open(settings Config, plan collectors.Plan) (collectors.Source, error) {
	specs, err := tableSpecs(plan)
	if err != nil {
		return nil, err
	}
	s := &source{settings: settings, plan: plan, discovery: &session{settings: settings}}
	if len(specs) > 0 || plan.Adopter != "" {
		s.letters = newLetterLane(settings, plan, specs)
	}
	if len(plan.Queries) > 0 {
		s.signals = newSignalLane(&session{settings: settings}, plan.Queries)
	}
	if len(plan.KeyQueries) > 0 {
		s.doneWhen = &doneWhenLane{&session{settings: settings}, plan.KeyQueries, plan.Recovery}
	}
	return s, nil
}

func (s *source) Collectors() map[collectors.Lane]collectors.Collector {
	lanes := map[collectors.Lane]collectors.Collector{}
	if s.letters != nil {
		lanes[collectors.LetterLane] = s.letters
	}
	if s.signals != nil {
		lanes[collectors.SignalLane] = s.signals
	}
	if s.doneWhen != nil {
		lanes[collectors.DoneWhenLane] = s.doneWhen
	}
	return lanes
}

func (s *source) Close() {
	s.discovery.close()
	if s.letters != nil {
		s.letters.close()
	}
	if s.signals != nil {
		s.signals.session.close()
	}
	if s.doneWhen != nil {
		s.doneWhen.session.close()
	}
}
