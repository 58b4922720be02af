package simulation_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// shape is how much a run holds.
type shape struct {
	length               seconds
	work, faults, storms int
}

// A storm's many rules make a run slow, so those runs are short and few.
var (
	usualRun = shape{length: 400, work: 22, faults: 24}
	stormRun = shape{length: 90, work: 12, faults: 6, storms: 1}
)

const (
	runsPerStorm                         = 12
	decisionsPerRun, journalFaultsPerRun = 20, 8
	// A run has only a few kinds of fault, so that those meet each other often.
	fewestKinds, mostKinds = 2, 8
)

var layouts = []layout{
	{name: "one process", processes: [][]family{nil}},
	{name: "one process", processes: [][]family{nil}},
	{name: "two replicas", processes: [][]family{nil, nil}},
	{name: "two replicas", processes: [][]family{nil, nil}},
	{name: "three replicas", processes: [][]family{nil, nil, nil}},
	{name: "two shards", processes: [][]family{{booking, stock}, {payments, storm}}},
	{name: "two shards, one of them with two replicas", processes: [][]family{{booking, storm}, {payments, stock}, {payments, stock}}},
}

// step is one thing that happens in a run. Its kind decides what the other fields mean.
type step struct {
	kind      *stepKind
	at, lasts seconds
	process   int
	choice    int
}

func (s step) server() server { return server(s.choice) % servers }
func (s step) isFault() bool {
	return !slices.Contains(work, s.kind) && !slices.Contains(decisionWork, s.kind)
}

func (s step) String() string {
	text := fmt.Sprintf("%5ds %s", s.at, s.kind.name)
	if s.kind.end != nil {
		text += fmt.Sprintf(", until %ds", s.at+s.lasts)
	}
	return text + fmt.Sprintf(" (process %d, %s, %s, choice %d)", s.process, s.server(), topics[s.choice%len(topics)], s.choice)
}

// timeline is all the input of one run.
type timeline struct {
	seed   uint64
	layout layout
	steps  []step // by time
}

// generate gives a seed the same work and faults with decisions as without, and then adds the decisions and the journal's faults.
func generate(seed uint64, withDecisions bool) timeline {
	random := rand.New(rand.NewPCG(seed, 0))
	line := timeline{seed: seed, layout: layouts[random.IntN(len(layouts))]}
	size := usualRun
	if seed%runsPerStorm == 0 && !withDecisions {
		size, line.layout.hasStorm = stormRun, true
	}
	add := func(kinds []*stepKind, count int) {
		for range count {
			kind := kinds[random.IntN(len(kinds))]
			line.steps = append(line.steps, step{
				kind: kind, at: seconds(random.IntN(int(size.length))), lasts: 1 + seconds(random.IntN(int(kind.longest)+1)),
				process: random.IntN(len(line.layout.processes)), choice: random.IntN(120),
			})
		}
	}
	add(work, size.work)
	kinds := slices.Clone(faults)
	random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	add(kinds[:fewestKinds+random.IntN(mostKinds-fewestKinds+1)], size.faults)
	for _, kind := range stormFaults {
		add([]*stepKind{kind}, size.storms)
	}
	if withDecisions {
		line.layout.hasDecisions, line.layout.hasJournal = true, len(line.layout.processes) > 1 || seed%2 == 0
		add(decisionWork, decisionsPerRun)
		// Most teams that settle letters have no redrive, so a settled letter stays in its store, and each edit reads it again.
		line.steps = slices.DeleteFunc(line.steps, func(s step) bool { return seed%3 != 0 && strings.HasSuffix(s.kind.name, "handled") })
	}
	if line.layout.hasJournal {
		line.layout.name += ", with a journal"
		add(journalFaults, journalFaultsPerRun)
	}
	slices.SortStableFunc(line.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return line
}

func (l timeline) end() (end seconds) {
	for _, s := range l.steps {
		end = max(end, s.at+s.lasts)
	}
	return end
}

func (l timeline) String() string {
	lines := []string{fmt.Sprintf("seed %d, %s", l.seed, l.layout.name)}
	for _, s := range l.steps {
		lines = append(lines, s.String())
	}
	return strings.Join(lines, "\n")
}

// shrink leaves out steps for as long as the timeline still fails: large groups first, and at last one at a time.
func shrink(line timeline, fails func(timeline) bool) timeline {
	for size := max(1, len(line.steps)/4); ; size = max(1, size/2) {
		before := len(line.steps)
		for end := before; end > 0; end -= size {
			shorter := line
			shorter.steps = slices.Delete(slices.Clone(line.steps), max(0, end-size), end)
			if fails(shorter) {
				line = shorter
			}
		}
		if size == 1 && len(line.steps) == before {
			return line
		}
	}
}
