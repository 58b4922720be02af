package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/testing/memjournal"
)

// decisionWork is what people do in a run with decisions.
var decisionWork = []*stepKind{
	{
		name: "letter that is settled", longest: 60,
		begin: func(w *world, s step) { w.writeLetter(topics[s.choice%len(topics)]) },
		end:   func(w *world, s step) { w.decideOnOne(s, settling, func(l *letter) bool { return l.born == s.at }) },
	},
	{name: "settle", begin: func(w *world, s step) { w.decideOnOne(s, settling, func(l *letter) bool { return !w.wasSettled(l) }) }},
	{name: "all settled", begin: func(w *world, _ step) { w.settleAll() }},
	{name: "undo", begin: func(w *world, s step) { w.decideOnOne(s, undoing, w.wasSettled) }},
	{
		name: "letter that recovers, and is undone", longest: 60,
		begin: (*world).writeAndRepair,
		end:   func(w *world, s step) { w.decideOnOne(s, undoing, func(l *letter) bool { return l.born == s.at }) },
	},
	{name: "silence", longest: 60, begin: (*world).silence, end: (*world).lift},
}

// journalFaults spoil the way to the journal, or the journal itself.
var journalFaults = []*stepKind{
	onMachine("journal cut off from one", 120, cutOffJournal),
	{
		name: "journal cut off from all", longest: 120,
		begin: func(w *world, s step) { w.eachMachine(func(m *machine) { cutOffJournal(m, s, 1) }) },
		end:   func(w *world, s step) { w.eachMachine(func(m *machine) { cutOffJournal(m, s, -1) }) },
	},
	{name: "journal restored or emptied", begin: func(w *world, s step) { w.journalOf(w.setup).Restore(s.choice % 4) }},
	edit("journal moved", func(c *setup, _ step) { c.journals++ }),
	outage("new volume", 30, func(m *machine) { m.toWipe = true }),
	onMachine("new volume without the journal", 45, func(m *machine, s step, by int) {
		m.toWipe = m.toWipe || by > 0
		cutOffJournal(m, s, by)
	}),
}

func cutOffJournal(m *machine, s step, by int) {
	*[...]*int{&m.refusing[journalServer], &m.hanging[journalServer], &m.journalDeaf}[s.choice%3] += by
}

func (w *world) journalOf(s setup) *memjournal.Database {
	if w.journals[s.journals] == nil {
		w.journals[s.journals] = &memjournal.Database{}
	}
	return w.journals[s.journals]
}

func (p *process) openJournal(config.Journal, string) (j journal.Journal) {
	p.world.locked(func() { j = p.world.journalOf(p.loaded).Connect(p.carryToJournal) })
	return j
}

func (p *process) carryToJournal(ctx context.Context, do func()) error {
	if !p.take(200*time.Millisecond, "journal") {
		return errDead
	}
	var refusing, hanging, deaf bool
	p.world.locked(func() {
		refusing, hanging, deaf = p.refusing[journalServer] > 0, p.hanging[journalServer] > 0, p.journalDeaf > 0
	})
	switch {
	case refusing:
		return errors.New("connection refused")
	case !hanging && ctx.Err() == nil:
		do()
	}
	if hanging || deaf {
		<-ctx.Done()
	}
	if p.take(200*time.Millisecond, "journal"); ctx.Err() != nil {
		return journal.ErrNoAnswer
	}
	return nil
}

// wasSettled goes by what people have been told.
func (w *world) wasSettled(l *letter) bool {
	for _, r := range slices.Backward(l.rulings) {
		if r.outcome != refused {
			return r.act == settling
		}
	}
	return false
}

// writeAndRepair writes a letter of payments, whose key `done_when` returns from a moment later on.
func (w *world) writeAndRepair(s step) {
	w.writeLetter([]topic{charges, payouts}[s.choice%2])
	l := w.history.letters[len(w.history.letters)-1]
	l.rulings = append(l.rulings, &ruling{id: "repair", act: repairing, began: w.now, letter: l})
	w.processes.Go(func() {
		time.Sleep(10 * time.Millisecond)
		w.servers[database].Repair(l.key)
	})
}

// decideOnOne chooses a letter that is in its store, and for which nobody is waiting on an answer.
func (w *world) decideOnOne(s step, what act, fits func(*letter) bool) {
	letters := slices.DeleteFunc(slices.Clone(w.history.letters), func(l *letter) bool {
		return l.ended != never || w.deciding[l] || !fits(l)
	})
	if len(letters) > 0 {
		w.decideOn(letters[s.choice%len(letters)], what, s.process)
	}
}

// decideOn asks the first process from one on that runs the letter's family.
func (w *world) decideOn(l *letter, what act, first int) {
	for i := range w.machines {
		m := w.machines[(first+i)%len(w.machines)]
		owner := m.loaded.owner(l.topic)
		if m.process == nil || !w.history.layout.runs(m.index, owner) {
			continue
		}
		p, selection := m.process, ledger.Selection{
			Family: collectors.Family(m.loaded.familyName(owner)), Settled: what == undoing, Keys: map[collectors.KeyHash]bool{ledger.HashKey([]byte(l.key)): true},
		}
		w.deciding[l] = true
		w.processes.Go(func() {
			defer w.locked(func() { delete(w.deciding, l) })
			p.take(100*time.Millisecond, l.key)
			selected, err := p.engine.Select(w.t.Context(), selection)
			if err != nil || selected.Count == 0 {
				return
			}
			if what == settling {
				selected.Ending = collectors.SettledFixed
			}
			p.decide(&ruling{act: what, letter: l}, decision.Entry{Settlement: &selected.Settlement})
		})
		return
	}
}

func (p *process) decide(r *ruling, entry decision.Entry) {
	w := p.world
	w.locked(func() {
		r.id, r.process, r.began, r.answered = fmt.Sprintf("decision-%d", len(w.history.rulings)), p.index, secondOf(w.elapsed()), never
		w.history.rulings = append(w.history.rulings, r)
		if r.letter != nil {
			r.letter.rulings = append(r.letter.rulings, r)
		}
	})
	entry.ID, entry.By, entry.Why = decision.ID(r.id), "oncall", "simulated"
	err := p.engine.Decide(w.t.Context(), entry)
	w.locked(func() {
		switch r.answered = secondOf(w.elapsed()); {
		case p.state != alive:
		case err == nil:
			r.outcome = accepted
		case errors.Is(err, engine.ErrJournalDown), errors.Is(err, engine.ErrNotStored):
			r.outcome = refused
		}
	})
}

// silence covers one family, those of one source, or all. Half of the silences are lifted, and the others run out.
func (w *world) silence(s step) {
	p := w.machineOf(s).process
	if p == nil {
		return
	}
	r := &ruling{act: silencing, until: s.at + s.lasts + seconds(s.choice/3%2*100), covers: families}
	var scope decision.Silence
	switch s.choice % 3 {
	case 1:
		r.covers = []family{families[s.choice%len(families)%3]}
		scope.Families = []collectors.Family{collectors.Family(w.setup.familyName(r.covers[0]))}
	case 2:
		r.covers = slices.DeleteFunc(slices.Clone(families), func(f family) bool { return !slices.Contains(serversOf[f], s.server()) })
		scope.Source = collectors.SourceName(w.setup.sourceName(s.server()))
	}
	r.named, scope.Until, w.silences[s] = w.setup, w.began.Add(r.until.duration()), r
	w.processes.Go(func() {
		p.take(100*time.Millisecond, "silence"+s.String())
		p.decide(r, decision.Entry{Silence: &scope})
	})
}

func (w *world) lift(s step) {
	p, set := w.machines[(s.process+1)%len(w.machines)].process, w.silences[s]
	if p == nil || set == nil || set.id == "" || set.until <= w.now {
		return
	}
	id := decision.ID(set.id)
	w.processes.Go(func() {
		p.take(100*time.Millisecond, "lift"+s.String())
		p.decide(&ruling{act: lifting, lifts: set}, decision.Entry{Lift: id})
	})
}

// settleAll also ends a run. The letters stay in their stores, so that only decisions can close their incidents.
func (w *world) settleAll() {
	for i, l := range w.history.letters {
		if l.ended == never && !w.deciding[l] {
			w.decideOn(l, settling, i)
		}
	}
}

// observeDecisions notes what a process could read in its journal, and how many letters it shows as pending.
func (m *machine) observeDecisions(f *processFrame) {
	w := m.world
	w.locked(func() {
		f.offered, f.clockError = map[string]bool{}, seconds(m.clockError/time.Second)
		for _, entry := range w.journalOf(m.loaded).Entries() {
			f.offered[string(entry.ID)] = true
		}
	})
	f.pending = map[family]int{}
	if !f.running {
		return
	}
	for _, shown := range m.process.engine.Current().Families {
		for _, each := range []family{booking, payments} {
			if string(shown.Name) == m.loaded.familyName(each) && shown.Totals.DeadLetters != nil {
				f.pending[each] = int(*shown.Totals.DeadLetters)
			}
		}
	}
}
