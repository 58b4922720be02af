package alerts

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"dlqwatch/internal/message"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

func line(text string) string { return message.Clean(text, maxLineBytes) }

// lines describes the first items, each in one clean line.
func lines[T any](items []T, most int, describe func(T) string) []string {
	var described []string
	for _, item := range items[:min(most, len(items))] {
		described = append(described, line(describe(item)))
	}
	return described
}

func sorted[T any](items []T, compare func(a, b T) int) []T {
	return slices.SortedStableFunc(slices.Values(items), compare)
}

// phrase joins the parts that are not empty.
func phrase(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

func orZero[T int64 | snapshot.Seconds](value *T) T {
	if value == nil {
		return 0
	}
	return *value
}

func some[T ~string](names []T, shown int) string {
	text := strings.Join(lines(names, shown, func(name T) string { return string(name) }), ", ")
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}

func count(n float64, words [2]string) string {
	if n == 1 {
		return "1 " + words[0]
	}
	return number(n) + " " + words[1]
}

func amount(rule *rules.Rule, value float64) string {
	switch {
	case rule.InSeconds():
		return span(seconds(value))
	case rule.Signal == rules.DLQFillRatio:
		return number(math.Round(value*100)) + "%"
	default:
		return number(value)
	}
}

func number(n float64) string {
	if n == math.Trunc(n) || math.Abs(n) >= 1000 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 4, 64), 64) // what Go has just written, it can read
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func seconds[T ~float64](n T) time.Duration {
	const longest = 200 * 365 * 24 * 60 * 60 // fits a Duration
	return time.Duration(min(float64(n), longest) * float64(time.Second))
}

// span writes a length of time in its two largest units.
func span(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	s := max(0, int64(d/time.Second))
	pair := func(large int64, largeUnit string, small int64, smallUnit string) string {
		if small == 0 {
			return fmt.Sprint(large, largeUnit)
		}
		return fmt.Sprint(large, largeUnit, small, smallUnit)
	}
	switch {
	case s >= day:
		return pair(s/day, "d", s%day/hour, "h")
	case s >= hour:
		return pair(s/hour, "h", s%hour/minute, "m")
	case s >= minute:
		return pair(s/minute, "m", s%minute, "s")
	default:
		return fmt.Sprint(s, "s")
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
