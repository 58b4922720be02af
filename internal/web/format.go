package web

import (
	"fmt"
	"html/template"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"dlqwatch/internal/snapshot"
)

const unknownHTML template.HTML = `<span class="unknown-value">unknown</span>`

// asFloat reads any number, or pointer to one, that a template may pass. A nil pointer is NaN.
func asFloat(value any) float64 {
	v := reflect.Indirect(reflect.ValueOf(value))
	if !v.IsValid() {
		return math.NaN()
	}
	return v.Convert(reflect.TypeFor[float64]()).Float()
}

// known formats a number, or says that it is unknown.
func known(value any, format func(float64) string) template.HTML {
	if v := asFloat(value); !math.IsNaN(v) {
		return template.HTML(template.HTMLEscapeString(format(v)))
	}
	return unknownHTML
}

func number(value any) template.HTML   { return known(value, grouped) }
func duration(value any) template.HTML { return known(value, span) }

func percent(value any) template.HTML {
	return known(value, func(ratio float64) string { return fmt.Sprintf("%.0f%%", ratio*100) })
}

func ruleValue(rule snapshot.Rule) template.HTML {
	if rule.Value == nil && !rule.Unknown {
		return "–" // as when no letter can expire
	}
	if rule.InSeconds {
		return duration(rule.Value)
	}
	return number(rule.Value)
}

// finestFraction rounds away the error of floating-point sums, which would show as a long row of zeros.
const finestFraction = 1e12

// grouped writes a number with commas between thousands, and a small one with three digits. It never uses an exponent.
func grouped(v float64) string {
	if math.Abs(v) < 100 || math.IsInf(v, 0) {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // FormatFloat writes only what parses
		return strconv.FormatFloat(math.Round(rounded*finestFraction)/finestFraction, 'f', -1, 64)
	}
	digits := strconv.FormatFloat(math.Abs(v), 'f', 0, 64)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if v < 0 {
		return "-" + digits
	}
	return digits
}

// span writes seconds in their two largest units.
func span(seconds float64) string {
	whole := int64(seconds)
	switch {
	case seconds > 0 && seconds < 1:
		return fmt.Sprintf("%.0fms", math.Ceil(seconds*1000))
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return strings.TrimSuffix(fmt.Sprintf("%dm %ds", whole/60, whole%60), " 0s")
	case whole < 86400:
		return strings.TrimSuffix(fmt.Sprintf("%dh %dm", whole/3600, whole%3600/60), " 0m")
	}
	return strings.TrimSuffix(fmt.Sprintf("%dd %dh", whole/86400, whole%86400/3600), " 0h")
}

func ago(now, then time.Time) string {
	if then.IsZero() {
		return "never"
	}
	return lasted(now, then) + " ago"
}

func lasted(now, since time.Time) string {
	return span(max(0, now.Sub(since).Round(time.Second).Seconds()))
}

// fromNow is the time that is left, or nothing for a time that has passed.
func fromNow(t time.Time) string {
	if left := time.Until(t); left > 0 {
		return span(math.Ceil(left.Seconds()))
	}
	return ""
}

// stamp names the year only if it is not the present one.
func stamp(t time.Time) string {
	if t.UTC().Year() != time.Now().UTC().Year() {
		return t.UTC().Format("Jan 2 2006 15:04:05") + " UTC"
	}
	return t.UTC().Format("Jan 2 15:04:05") + " UTC"
}

func pluralOf(n any, one, many string) string { return plural(int(asFloat(n)), one, many) }

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return grouped(float64(n)) + " " + many
}

var (
	quoted  = regexp.MustCompile("`[^`]+`|" + `"(?:\\.|[^"\\])*"`)
	rfc3339 = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)`)
)

// advice shows a sentence of dlqwatch's own, with its times written like the others on the page.
// What it has between backquotes is code, and what it has between double quotes is someone else's text. Both stay as they are.
func advice(text string) template.HTML {
	var out strings.Builder
	quotes := quoted.FindAllString(text, -1)
	for i, words := range quoted.Split(text, -1) {
		out.WriteString(template.HTMLEscapeString(rfc3339.ReplaceAllStringFunc(words, restamp)))
		switch {
		case i == len(quotes):
		case quotes[i][0] == '`':
			out.WriteString("<code>" + template.HTMLEscapeString(strings.Trim(quotes[i], "`")) + "</code>")
		default:
			out.WriteString(template.HTMLEscapeString(quotes[i]))
		}
	}
	return template.HTML(out.String())
}

func restamp(text string) string {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return text
	}
	return stamp(t)
}

func positive(n *int64) bool { return n != nil && *n > 0 }

func isZero(n *int64) bool { return n != nil && *n == 0 }

// sentence gives an error or a note its capital and its full stop.
func sentence(text string) string {
	if first, size := utf8.DecodeRuneInString(text); size > 0 {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}

// dotted lets a long class name wrap after its dots on a narrow screen, and not within a word.
func dotted(name string) template.HTML {
	return template.HTML(strings.ReplaceAll(template.HTMLEscapeString(name), ".", ".<wbr>"))
}
