package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A sample is the repeated measurements of one thing.
type sample []float64

func (s sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s sample) mean() (mean float64) {
	for _, value := range s {
		mean += value / float64(len(s))
	}
	return mean
}

// String gives the median, and the range where there is one.
func (s sample) String() string {
	if low, high := rounded(slices.Min(s)), rounded(slices.Max(s)); low != high {
		return fmt.Sprintf("%s (%s–%s)", rounded(s.median()), low, high)
	}
	return rounded(s.median())
}

// over divides round by round, so that a slow moment of the machine is on both sides.
func (s sample) over(other sample) sample {
	ratios := make(sample, len(s))
	for i := range s {
		if len(other) == len(s) {
			ratios[i] = s[i] / other[i]
		} else {
			ratios[i] = s[i] / other.median()
		}
	}
	return ratios
}

// rounded keeps three digits, and all of a whole part.
func rounded(x float64) string {
	if math.Abs(x) >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

const mib = 1 << 20

// A target bounds dlqwatch's figure, or its ratio to the other's.
type target struct {
	must, aim     float64 // an aim of 0 is none
	ratio, higher bool
}

func atMost(must, aim float64) *target { return &target{must: must, aim: aim} }

func timesAtMost(must, aim float64) *target { return &target{must: must, aim: aim, ratio: true} }

// A row is one figure of dlqwatch, and what it is held against.
type row struct {
	what   string
	ours   sample
	other  string // empty for a figure that stands alone
	theirs sample
	target *target
	// charted names the row's bars in the chart.
	charted string
}

func (r row) reaches(bound float64) bool {
	value := r.ours.median()
	if r.target.ratio {
		value = r.ours.over(r.theirs).median()
	}
	if r.target.higher {
		return value >= bound
	}
	return value <= bound
}

func (r row) verdict(bound float64) string {
	text := rounded(bound)
	if r.target.ratio {
		text += "×"
	}
	if r.reaches(bound) {
		return text + ": met"
	}
	return text + ": **missed**"
}

func (r row) String() string {
	var against, ratio, must, aim string
	if r.other != "" {
		against = fmt.Sprintf("%s: %v", r.other, r.theirs)
		if slices.Min(r.theirs) > 0 {
			ratio = r.ours.over(r.theirs).String()
		}
	}
	if r.target != nil {
		must = r.verdict(r.target.must)
		if r.target.aim != 0 {
			aim = r.verdict(r.target.aim)
		}
	}
	return "| " + strings.Join([]string{r.what, r.ours.String(), against, ratio, must, aim}, " | ") + " |\n"
}

type table struct {
	rows  []row
	notes []string
}

func (t *table) add(rows ...row) { t.rows = append(t.rows, rows...) }

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) String() string {
	var out strings.Builder
	if len(t.rows) > 0 {
		out.WriteString("| | dlqwatch | Against | Ratio | Must reach | Aim |\n|---|---|---|---|---|---|\n")
		for _, r := range t.rows {
			out.WriteString(r.String())
		}
		out.WriteString("\n")
	}
	return out.String() + strings.Join(t.notes, "\n") + "\n"
}

func summary(tables []*table) string {
	var met int
	var missed []string
	for _, t := range tables {
		for _, r := range t.rows {
			switch {
			case r.target == nil:
			case r.reaches(r.target.must):
				met++
			default:
				missed = append(missed, "\n- "+r.what)
			}
		}
	}
	return fmt.Sprintf("Targets that must be reached: %d met, %d missed.%s", met, len(missed), strings.Join(missed, ""))
}
