package alerts_test

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"testing/synctest"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/rules"
)

// disk is what outlives a process.
type disk struct {
	positions map[collectors.Family]map[rules.Signal]float64
	rules     map[collectors.Family]map[rules.Name][]byte
	pager     map[string][]byte
}

func emptyDisk() disk {
	return disk{map[collectors.Family]map[rules.Signal]float64{}, map[collectors.Family]map[rules.Name][]byte{}, map[string][]byte{}}
}

func applyChanges[K comparable](stored, changes map[K][]byte) {
	maps.Copy(stored, changes)
	maps.DeleteFunc(stored, func(_ K, data []byte) bool { return data == nil })
}

// moment is a point between reading a letter and recording its page as sent.
type moment string

const (
	beforeCommit moment = "before the commit"
	afterCommit  moment = "after the commit"
	afterSend    moment = "after sending"
)

var moments = []moment{beforeCommit, afterCommit, afterSend}

type answered struct {
	alerts.Delivery
	notify.Outcome
}

// process drives the evaluators, the pager and the client as the exporter does.
type process struct {
	w      *world
	setup  setup
	only   []string // --family
	dryRun bool
	disk   disk
	log    bytes.Buffer

	link      *journalLink       // nil without a journal
	distrusts bool               // its stored state
	endings   collectors.Endings // of the family booking, since it started

	departing  map[collectors.Family][]rules.Name
	slowCommit time.Duration // of the next event

	cutOff  bool // from every source
	diesAt  moment
	holds   map[rules.Name]string
	adorn   func(*alerts.Facts)
	sending func(alerts.Delivery)

	config     alerts.Config
	pager      *alerts.Pager // nil unless it runs
	client     *alerts.Client
	evaluators map[collectors.Family]*rules.Evaluator
	blindSince map[collectors.Family]time.Time
	ctx        context.Context
	cancel     context.CancelFunc
	answers    chan answered
	wake       time.Time
}

func (w *world) launch(s setup, only ...string) *process {
	p := &process{w: w, setup: s, only: only, disk: emptyDisk()}
	if w.journal != nil {
		p.link = &journalLink{journal: w.journal}
	}
	w.processes = append(w.processes, p)
	p.start()
	return p
}

func (p *process) running() bool { return p.pager != nil }

func (p *process) start() {
	p.pager = alerts.NewPager(p.disk.pager, p.dryRun)
	if len(p.disk.rules) == 0 {
		p.pager.NoteNoState(time.Now())
	}
	if p.distrusts {
		p.pager.DistrustStored()
	}
	p.endings = collectors.Endings{}
	p.evaluators, p.blindSince = map[collectors.Family]*rules.Evaluator{}, map[collectors.Family]time.Time{}
	p.ctx, p.cancel = context.WithCancel(p.w.t.Context())
	p.answers = make(chan answered, 1000)
	p.reload(p.setup)
}

func (p *process) kill() {
	p.cancel()
	synctest.Wait()
	p.pager, p.diesAt = nil, ""
}

func (p *process) restart() {
	p.kill()
	p.start()
}

func (p *process) reload(s setup) {
	t := p.w.t
	if p.setup = s; !p.running() {
		return
	}
	loaded, err := p.w.parse(s).Select(p.only)
	servers.Check(t, err)
	p.client, err = alerts.NewClient(loaded.Receivers, slog.New(slog.NewTextHandler(&p.log, nil)))
	servers.Check(t, err)
	p.client.UseTransport(p.w)
	p.config = alerts.ConfigOf(loaded)
	p.config.SharesPosts, p.config.Departing = p.link != nil, p.departing
	for name := range loaded.Receivers {
		route, err := p.client.Route(name)
		servers.Check(t, err)
		p.pager.SetRoute(route)
	}
	p.pager.Configure(p.config)

	running := map[collectors.Family]*rules.Evaluator{}
	for _, f := range loaded.Families {
		if running[f.Name] = p.evaluators[f.Name]; running[f.Name] == nil {
			running[f.Name] = rules.NewEvaluator(f.Rules, p.disk.rules[f.Name])
		}
		running[f.Name].Reload(f.Rules)
	}
	p.evaluators = running
	p.step()
}

func (p *process) dies(at moment) bool {
	if p.diesAt == at {
		p.kill()
	}
	return !p.running()
}

func (p *process) step() {
	if !p.running() {
		return
	}
	positions := map[collectors.Family]map[rules.Signal]float64{}
	for family, evaluator := range p.evaluators {
		seen := p.observation(family)
		if len(seen.Down) == 0 && !seen.ResourceUnreadable {
			positions[family] = maps.Clone(p.w.store(family).events)
		}
		seen.Verdicts = evaluator.Evaluate(time.Now(), p.read(family, positions[family] != nil))
		p.pager.Observe(time.Now(), seen)
	}
	if p.dies(beforeCommit) {
		return
	}
	maps.Copy(p.disk.positions, positions)
	for family, evaluator := range p.evaluators {
		if p.disk.rules[family] == nil {
			p.disk.rules[family] = map[rules.Name][]byte{}
		}
		applyChanges(p.disk.rules[family], evaluator.Changes())
	}
	applyChanges(p.disk.pager, p.pager.Changes())
	if !p.dies(afterCommit) {
		p.deliver()
	}
}

// deliver sends until all that is left waits for a time or for an answer.
func (p *process) deliver() {
	for more := true; more; {
		var due []alerts.Delivery
		due, p.wake = p.pager.Due(time.Now())
		for _, d := range due {
			p.send(d)
		}
		synctest.Wait()
		if p.dies(afterSend) {
			return
		}
		more = len(p.answers) > 0
		for len(p.answers) > 0 {
			a := <-p.answers
			p.pager.Done(time.Now(), a.Delivery, a.Outcome)
		}
		applyChanges(p.disk.pager, p.pager.Changes())
	}
}

func (p *process) send(d alerts.Delivery) {
	if p.sending != nil {
		p.sending(d)
	}
	var sender alerts.Sender = p.client
	if p.dryRun {
		sender = alerts.DryRun{Log: slog.New(slog.NewTextHandler(&p.log, nil))}
	}
	if p.link != nil {
		sender = alerts.PostOnce{Sender: sender, Claims: p.link, Log: slog.New(slog.DiscardHandler)}
	}
	ctx, answers := p.ctx, p.answers
	delay := p.slowCommit
	p.slowCommit = 0
	go func() {
		time.Sleep(delay)
		answers <- answered{d, sender.Send(ctx, d)}
	}()
	synctest.Wait() // keeps requests in the order of Due
}

func (p *process) observation(family collectors.Family) alerts.Observation {
	seen := alerts.Observation{Family: family, Holds: p.holds, Facts: func(rules.Verdict) alerts.Facts { return p.facts(family) }}
	seen.Backlog = alerts.Backlog{Depth: int64(len(p.w.store(family).pending())), Causes: p.w.store(family).causes}
	seen.Down = map[collectors.SourceName]time.Duration{}
	if family == "booking" {
		seen.Endings = p.endings
	}
	for _, source := range p.config.Families[family].Sources {
		if p.cutOff || p.w.down[source] {
			seen.Down[source] = 0
		} else {
			seen.Up = append(seen.Up, source)
			seen.ResourceUnreadable = p.w.store(family).missing
		}
	}
	return seen
}

func (p *process) read(family collectors.Family, readable bool) rules.Inputs {
	s := p.w.store(family)
	values := map[rules.Signal]float64{rules.DLQArrivals: 0, rules.DLQMessages: float64(len(s.pending())), rules.DLQOldestAge: 0, rules.BlindSeconds: 0}
	position, stored := p.disk.positions[family]
	for signal, total := range s.events {
		if values[signal] = 0; stored {
			values[signal] = total - position[signal]
		}
	}
	if !stored {
		for _, letter := range s.pending() {
			if time.Since(letter.FailedAt) < 15*minute {
				values[rules.DLQArrivals]++
			}
		}
	}
	if len(s.pending()) > 0 {
		values[rules.DLQOldestAge] = time.Since(s.pending()[0].FailedAt).Seconds()
	}
	maps.Copy(values, s.levels)

	inputs := rules.Inputs{}
	for signal, value := range values {
		inputs[signal] = rules.Input{Quality: rules.Unknown}
		if readable {
			inputs[signal] = rules.Input{Value: value, Quality: rules.Complete}
		}
	}
	if age := inputs[rules.DLQOldestAge]; s.unresolvable {
		inputs[rules.DLQOldestAge] = rules.Input{Quality: age.Quality, WarnOnly: &age}
	}
	if readable || p.blindSince[family].IsZero() {
		p.blindSince[family] = time.Now()
	}
	inputs[rules.BlindSeconds] = rules.Input{Value: time.Since(p.blindSince[family]).Seconds(), Quality: rules.Complete}
	return inputs
}

func (p *process) facts(family collectors.Family) alerts.Facts {
	pending := p.w.store(family).pending()
	facts := alerts.Facts{Pending: new(int64(len(pending))), Letters: pending, Reasons: map[string]int64{}}
	for _, letter := range pending {
		facts.Reasons[letter.Reason]++
	}
	if p.adorn != nil {
		p.adorn(&facts)
	}
	return facts
}
