// The simulation runs the real engine, ledger, rules, store and outbox on a fake clock, through seeded timelines of work
// and faults. A judge that shares no code with them holds each history against the truth.
//
//	go test ./internal/testing/simulation -run Simulation -v -seed=N -faults=1   # one seed, with its shrunk timeline
//
// To add a fault, add a row to faults in steps_test.go. To add a promise, add a row to checks in checks_test.go.
package simulation_test

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/internal/testing/norace"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first run; each further run takes the next")
	leastFaults = flag.Int("faults", 300, "how many faults to run, at least")
	mostShrunk  = flag.Int("shrink", 1, "how many failing timelines to shrink and print")
	failFast    = flag.Bool("first", false, "stop at the first run that fails")
)

func TestMain(m *testing.M) {
	// The heap is a few megabytes, and collecting it less often saves time.
	debug.SetGCPercent(1000)
	m.Run()
}

func TestSimulation(t *testing.T) { simulate(t, *leastFaults, false) }

func TestSimulationWithDecisions(t *testing.T) { simulate(t, (*leastFaults+2)/3, true) }

func simulate(t *testing.T, faults int, withDecisions bool) {
	t.Helper()
	byKind, verdicts, tally := map[string]int{}, map[verdict]int{}, map[string]int{}
	var total, failed int
	var simulated seconds
	seed := *firstSeed
	for ; total < faults && (failed == 0 || !*failFast); seed++ {
		line := generate(seed, withDecisions)
		for _, s := range line.steps {
			if s.isFault() {
				byKind[s.kind.name]++
				total++
			}
		}
		j := judged(play(t, line))
		simulated += j.end
		for name, n := range j.tally {
			tally[name] += n
		}
		for _, f := range j.findings {
			verdicts[f.verdict]++
		}
		if len(j.findings) == 0 {
			continue
		}
		t.Errorf("seed %d, after %d faults: %s", seed, total, j.findings[0])
		if failed++; failed <= *mostShrunk {
			t.Log(explain(t, line, j.findings[0]))
		}
	}
	t.Logf("%d faults in %v, seeds %d to %d: %d lost, %d late, %d false, %d left open, %d miscounted\n%s\n%s",
		total, simulated.duration(), *firstSeed, seed-1, verdicts[lost], verdicts[late], verdicts[falsePage], verdicts[leftOpen], verdicts[miscounted],
		table(byKind), table(tally))
}

func table(counts map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("%8d  %s\n", counts[name], name)
	}
	return text
}

// explain returns the shortest timeline that fails in the same way, with the requests that concern the finding.
func explain(t *testing.T, line timeline, found finding) string {
	same := func(f finding) bool { return f.check == found.check && f.subject == found.subject }
	var failing *judge
	line = shrink(line, func(shorter timeline) bool {
		j := judged(play(t, shorter))
		if slices.ContainsFunc(j.findings, same) {
			failing = j
		}
		return failing == j
	})
	if failing == nil {
		failing = judged(play(t, line))
	}
	lines := []string{"Broken: " + found.check + ". Shrunk to " + line.String()}
	for _, r := range failing.requests {
		if about := r.subject(); about.rule == found.subject.rule && (about.family == "") == (found.subject.family == "") {
			lines = append(lines, r.String())
		}
	}
	for _, r := range failing.rulings {
		lines = append(lines, r.String())
	}
	for _, f := range failing.findings {
		if same(f) {
			lines = append(lines, f.String())
		}
	}
	return strings.Join(lines, "\n")
}

func TestASeedGivesTheSameHistoryEveryTime(t *testing.T) {
	// Goroutines that wake at the same instant keep their order only on one processor, as `make simulate` runs them,
	// and without the race detector, which shuffles them.
	norace.Defer(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	requests := func(seed uint64) (lines []string) {
		for _, r := range play(t, generate(seed, seed%2 == 0)).requests {
			lines = append(lines, fmt.Sprint(r, r.arrived, r.answered))
		}
		return lines
	}
	// A tenth of the faults is run twice, so `make simulate` tries more seeds than `make test` does.
	for i := range uint64(*leastFaults/usualRun.faults/10 + 1) {
		seed := *firstSeed + i
		first := requests(seed)
		if len(first) == 0 {
			t.Errorf("seed %d sent nothing", seed)
		}
		if diff := cmp.Diff(first, requests(seed)); diff != "" {
			t.Errorf("seed %d gave two histories:\n%.3000s", seed, diff)
		}
	}
}
