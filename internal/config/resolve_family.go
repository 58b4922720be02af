package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

// familyResolver builds one family.
type familyResolver struct {
	*resolver
	node   *decode.Node
	spec   familySpec
	family *Family
	// written holds, for each rule that the file mentions, the entries that do: that of `defaults`, then the family's.
	written map[rules.Name][]*decode.Node
}

func (r *resolver) addFamilies() {
	r.checkFamilyKeys()
	r.spec.Defaults.onto(r.Decoder, &familySpec{}) // in case no family takes them
	all := map[collectors.Family]layer[familySpec]{collectors.Unassigned: {}}
	maps.Copy(all, r.spec.Families)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !r.Spend(r.root, 0) {
			return
		}
		own := all[name]
		f := familyResolver{resolver: r, node: cmp.Or(own.node, &decode.Node{})}
		if own.node != nil {
			r.spec.Defaults.onto(r.Decoder, &f.spec)
		}
		if name == collectors.Unassigned {
			f.Refuse(f.node, "`unassigned` is what no other family claims", "envelope", "streams", "dlqs", "signals", "done_when", "preset")
			f.spec.readNothing()
		}
		own.onto(r.Decoder, &f.spec)
		f.resolve(name)
		f.noteDLQs()
		f.family.Configured = own.node != nil
		if path := r.PathOf(f.node); path != r.path {
			f.family.IncludedFrom = path
		}
		r.config.Families = append(r.config.Families, f.family)
	}
	markDLQsAmongLive(r.config.Families)
}

// familyKeys are the top-level keys that give a configuration its families. It needs one of them.
var familyKeys = []string{"families", "adopt", "include"}

func (r *resolver) checkFamilyKeys() {
	isFamily := func(n *decode.Node) bool { return n.Kind != decode.Null }
	switch given := r.root.Given(familyKeys...); {
	case r.root.Faulty:
	case len(given) == 0:
		r.Lacks(r.root, "`families`")
	case slices.Equal(given, []string{"families"}) && !slices.ContainsFunc(r.root.Child("families").Children, isFamily):
		r.Failf(r.root.Child("families"), "there is no family: add one, with the `dlqs` or `streams` to watch")
	}
	for _, root := range r.roots {
		for _, family := range cmp.Or(root.Child("families"), &decode.Node{}).Children {
			if !isFamily(family) {
				r.Warnf(family, "null leaves this family out, and nothing of it is watched: give it `dlqs` or `streams`, or remove it")
			}
		}
	}
}

// markDLQsAmongLive looks at every family, since a process that runs only some must take the same messages for letters.
func markDLQsAmongLive(families []*Family) {
	type store struct {
		source collectors.SourceName
		name   string
	}
	live := map[store]bool{}
	for _, family := range families {
		for _, stream := range family.Streams {
			live[store{stream.Source, stream.Store}] = stream.Store != ""
		}
	}
	for _, family := range families {
		for i, dlq := range family.DLQs {
			family.DLQs[i].AmongLive = live[store{dlq.Source, dlq.Store}]
		}
	}
}

// readNothing drops what there is to read. The signals stay as unbound ones, since rules may name them.
func (s *familySpec) readNothing() {
	s.Envelope, s.Streams, s.DLQs, s.DoneWhen = nil, nil, nil, located[doneWhenSpec]{}
	for name := range s.Signals {
		s.Signals[name] = located[signalSpec]{}
	}
}

func (f *familyResolver) resolve(name collectors.Family) {
	preset, _ := rules.FindPreset(cmp.Or(string(f.spec.Preset), string(name)))
	if named, ok := rules.FindPreset(string(name)); ok && !f.node.Has("preset") {
		preset = named // its name is its own choice, which wins over `defaults`
	}
	f.family = &Family{
		Name:             name,
		Preset:           preset,
		Owner:            f.spec.Owner,
		Class:            cmp.Or(f.spec.Class, rules.Domain),
		MaxRetention:     time.Duration(f.spec.MaxRetention),
		HistoryRetention: f.historyRetention(),
		Waivers:          f.spec.Waive,
		Receivers:        f.receiverNames(f.spec.Receiver.node),
		RunbookURL:       f.spec.RunbookURL,
	}

	params := preset.Complete(rules.Parameters{
		Criticality:      f.spec.Criticality,
		SLA:              time.Duration(f.spec.SLA),
		ExpectedVersions: f.spec.ExpectedVersions,
		Signals:          f.addSignals(),
	})
	f.family.Criticality, f.family.SLA, f.family.ExpectedVersions = params.Criticality, params.SLA, params.ExpectedVersions
	f.family.Kinds = preset.Kinds(params.Signals)
	f.addEntries()
	f.addDoneWhen()
	f.family.markFollowed()
	f.addRules(preset.Rules(params))
	if !f.Failed() && f.node.Parent != nil {
		f.warn()
	}
}

func (f *familyResolver) addSignals() rules.Kinds {
	kinds := rules.Kinds{}
	for _, name := range slices.Sorted(maps.Keys(f.spec.Signals)) {
		spec, n := f.spec.Signals[name].value, f.spec.Signals[name].node
		kinds[rules.Signal(name)] = rules.Unbound
		if n == nil {
			continue
		}
		if rules.Signal(name).IsBuiltIn() {
			f.Failf(n, "this is the name of a built-in signal: choose another")
		}
		signal := Signal{Name: name, Source: spec.Source, Query: spec.Query}
		switch signal.Form = SignalForm(f.ExactlyOne(n, decode.Words(QuerySignal, DeadLettersSignal, EventsSignal)...)); signal.Form {
		case QuerySignal:
			kinds[rules.Signal(name)] = rules.Level
			f.checkQuerySource(spec.Source, n)
		case DeadLettersSignal:
			kinds[rules.Signal(name)] = rules.Level
			f.Refuse(n, "`dead_letters` looks in all the family's DLQs", "source")
		case EventsSignal:
			kinds[rules.Signal(name)] = rules.Count
			f.Refuse(n, "`events` looks in all the family's streams", "source")
		}
		f.family.Signals = append(f.family.Signals, signal)
	}
	return kinds
}

func (f *familyResolver) checkQuerySource(name collectors.SourceName, n *decode.Node) {
	if !n.Has("source") {
		f.Lacks(n, "`source`")
	}
	source, _ := lookUp(f.resolver, n.At("source"), "sources", f.config.Sources, name)
	if source.Kind != nil && !source.Kind.Queries {
		f.Failf(n.At("source"), "a %s source answers no query: name a %s source, or match `events` instead",
			source.Kind, f.kindsThat(func(kind *descriptor.Kind) bool { return kind.Queries }))
	}
}

// matches returns the family's signals of one form, as one entry reads them.
func (f *familyResolver) matches(r reader, form SignalForm) []collectors.Match {
	var matches []collectors.Match
	for _, signal := range f.family.Signals {
		if spec := f.spec.Signals[signal.Name].value; signal.Form == form && f.Spend(f.node, 0) {
			field := map[SignalForm]fieldSpec{DeadLettersSignal: spec.DeadLetters, EventsSignal: spec.Events}[form]
			matches = append(matches, collectors.Match{Signal: signal.Name, Field: r.field(field)})
		}
	}
	return matches
}

func (f *familyResolver) addRules(all map[rules.Name]rules.Rule) {
	if slices.ContainsFunc(f.spec.Rules, replacesNewCause) {
		delete(all, rules.NewCause)
	}
	f.written = map[rules.Name][]*decode.Node{}
	for _, n := range f.spec.Rules {
		name := rules.Name(n.Key)
		rule := all[name]
		switch n.Kind {
		case decode.Null:
			rule.Enabled = new(false)
		case decode.Scalar:
			f.Failf(n, "a rule takes keys: write {enabled: false} to turn it off, or {above: ...} to change it")
		default:
			decode.Into(f.Decoder, n, &rule)
		}
		all[name], f.written[name] = rule, append(f.written[name], n)
	}
	for _, name := range slices.Sorted(maps.Keys(f.written)) {
		if all[name].Signal == "" && f.dropUnknownRule(name, all) {
			delete(all, name)
		} else if rule := all[name]; len(rule.Receivers) > 0 {
			rule.Receivers = f.receiverNames(f.ruleNode(name, "receiver"))
			all[name] = rule
		}
	}
	for _, mistake := range rules.Validate(all, f.family.Kinds) {
		if !slices.ContainsFunc(f.written[mistake.Rule], func(n *decode.Node) bool { return !n.Sound() }) {
			f.Report(f.ruleNode(mistake.Rule, mistake.Key), mistake.Message)
		}
	}
	for name, rule := range all {
		if f.Spend(f.node, 0) && rule.Receivers == nil {
			rule.Receivers = f.family.Receivers
			all[name] = rule
		}
	}
	f.family.Rules = all
}

// replacesNewCause reports whether an entry gives that name to a rule on another signal. Files that are older than the
// common rule may do so, and their rule must not take on its window and its severity, which pages nobody.
func replacesNewCause(n *decode.Node) bool {
	signal := n.Child("signal")
	return rules.Name(n.Key) == rules.NewCause && signal != nil && rules.Signal(signal.Text) != rules.DLQNewCauses
}

// dropUnknownRule deals with an override of a rule that the family does not have.
// That is a mistake, unless `defaults` tunes a rule that other presets have.
func (f *familyResolver) dropUnknownRule(name rules.Name, all map[rules.Name]rules.Rule) bool {
	n := f.ruleNode(name, "")
	if n.Entry("signal") != nil {
		return false
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(other rules.Name) bool { return all[other].Signal == "" })
	if strings.HasPrefix(n.Path(), "defaults.") {
		known = presetRules()
	}
	if !slices.Contains(known, name) {
		f.Failf(n, "a new rule needs a `signal`, and there is no rule of this name to change: %s", decode.Advise(string(name), known))
	}
	return true
}

// presetRules names the rules that any preset has.
var presetRules = sync.OnceValue(func() []rules.Name {
	all := map[rules.Name]rules.Rule{}
	for _, name := range rules.PresetNames() {
		preset, _ := rules.FindPreset(name)
		maps.Copy(all, preset.Rules(rules.Parameters{}))
	}
	return slices.Sorted(maps.Keys(all))
})

// ruleNode is the last place that gives a rule's key, else the last that mentions the rule, else the family.
func (f *familyResolver) ruleNode(name rules.Name, key string) *decode.Node {
	at := f.node
	for _, n := range f.written[name] {
		if child := n.Entry(key); child != nil {
			at = child
		} else if at == f.node || key == "" {
			at = n
		}
	}
	return at
}
