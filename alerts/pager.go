package alerts

import (
	"encoding/json"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// Pager holds the incidents and the outbox. It is not safe for concurrent use.
type Pager struct {
	config Config
	order  map[collectors.Family][]rules.Name
	keys   map[string]RoutingKey
	dryRun bool

	subjects map[subjectID]*subject
	// active holds the subjects that have incidents or unsaved changes, so that idle ones cost nothing.
	active map[subjectID]*subject
	lanes  map[RoutingKey]*lane
	totals map[string]*totals
}

// NewPager resumes from the entries that Changes gave an earlier one. An entry that cannot be decoded counts as none.
// A dry run neither reads nor changes them, so that what it only logged is not taken for delivered.
func NewPager(stored map[string][]byte, dryRun bool) *Pager {
	p := &Pager{
		keys:     map[string]RoutingKey{},
		dryRun:   dryRun,
		subjects: map[subjectID]*subject{},
		active:   map[subjectID]*subject{},
		lanes:    map[RoutingKey]*lane{},
		totals:   map[string]*totals{},
	}
	for _, data := range stored {
		if s := new(subject); !dryRun && json.Unmarshal(data, s) == nil {
			p.subjects[s.subjectID] = s
			p.note(s)
		}
	}
	return p
}

// Configure applies a configuration, at start and on each reload. Parked events are tried again.
func (p *Pager) Configure(config Config) {
	p.config = config
	p.order = map[collectors.Family][]rules.Name{}
	for name, family := range config.Families {
		p.order[name] = inhibitorsFirst(family.Rules)
	}
	for _, s := range p.subjects {
		for _, inc := range s.Incidents {
			inc.released = false
			inc.attempt.rearm()
		}
		p.reconsider(s)
		p.note(s)
	}
}

// reconsider deals with the subjects that the new configuration may never have observed.
func (p *Pager) reconsider(s *subject) {
	configured, elsewhere := false, false
	if s.Source != "" {
		s.outage.reset(p.config.sharing(s.Source, s.Receiver))
		configured, elsewhere = len(s.outage.families) > 0, s.outage.elsewhere == len(s.outage.families)
	} else {
		family := p.config.Families[s.Family]
		configured, elsewhere = p.config.receiverOf(family, s.Rule) != "", family.Elsewhere
	}
	switch {
	case !configured:
		s.retire()
	case elsewhere:
		s.handOver()
	}
}

// SetRoutingKey gives a receiver's key as it is now. Open incidents follow a changed one when next observed.
// Triggers for a receiver wait until its key has been given.
func (p *Pager) SetRoutingKey(receiver string, key RoutingKey) { p.keys[receiver] = key }

func (p *Pager) subject(id subjectID) *subject {
	s := p.subjects[id]
	if s == nil {
		s = &subject{subjectID: id}
		if id.Source != "" {
			s.outage.reset(p.config.sharing(id.Source, id.Receiver))
		}
		p.subjects[id] = s
	}
	return s
}

func (p *Pager) note(s *subject) {
	if s.changed || len(s.Incidents) > 0 {
		p.active[s.subjectID] = s
	}
}

func (p *Pager) addressOf(id subjectID, receiver string) address {
	return address{
		Base:  "dlqwatch/" + p.config.Name + "/" + id.path(),
		Route: routeTo(receiver, p.config.Receivers[receiver], p.keys[receiver]),
	}
}

// Changes returns the entries that changed since the last call, with nil for one that is gone, or nil if none did.
// They hold routing keys, and the business keys of queued pages.
func (p *Pager) Changes() map[string][]byte {
	var changes map[string][]byte
	for id, s := range p.active {
		if len(s.Incidents) == 0 {
			delete(p.active, id)
		}
		if s.changed && !p.dryRun {
			if changes == nil {
				changes = map[string][]byte{}
			}
			changes[id.entry()] = s.encode()
		}
		s.changed = false
	}
	return changes
}

func (s *subject) encode() []byte {
	if len(s.Incidents) == 0 && !s.Known && !s.Explained {
		return nil
	}
	data, _ := json.Marshal(s) // it holds only text, whole numbers and readings of the clock
	return data
}
