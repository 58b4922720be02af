package discover

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// words is a name in lower case, split at punctuation and where a capital starts a word.
type words []string

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z]{2})([A-Z][a-z])`)
	word      = regexp.MustCompile(`[a-z0-9]+`)

	deadLetterMark = regexp.MustCompile(` (dlqs?|dlt|dlx|dead ?letter(s|ed)?( ?(queue|topic))?|dead$|poison(ed)?( queue)?|parking ?lot)( |$)`)
	// failureMark is weaker: `payment.failed` is as likely a business event.
	failureMark = regexp.MustCompile(` (errors?|failed|failures?)( |$)`)
	retryMark   = regexp.MustCompile(`^(.+) retry(?: ?(\d+)(ms|s|m|h)?)?$`)
)

func wordsOf(name string) words {
	return word.FindAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1$3 $2$4")), -1)
}

func (w words) String() string { return strings.Join(w, " ") }

// without takes a mark out, and reports whether it was there.
func (w words) without(mark *regexp.Regexp) (rest words, marked bool) {
	text := " " + w.String()
	return strings.Fields(mark.ReplaceAllString(text, " ")), mark.MatchString(text)
}

func (w words) startsWith(prefix words) bool {
	return len(prefix) > 0 && len(prefix) <= len(w) && slices.Equal(w[:len(prefix)], prefix)
}

func (w words) has(stem string) bool { return slices.Contains(w, stem) || slices.Contains(w, stem+"s") }

func (w words) hasAny(stems ...string) bool { return slices.ContainsFunc(stems, w.has) }

// familyName leaves room for unusedName's number.
func (w words) familyName() string {
	const longest = 58
	name := strings.Join(w, "-")
	return cmp.Or(strings.TrimRight(name[:min(len(name), longest)], "-"), "dead-letters")
}

func unusedName(name string, taken func(string) bool) string {
	unused := name
	for n := 2; taken(unused); n++ {
		unused = fmt.Sprintf("%s-%d", name, n)
	}
	return unused
}

// presetHints has the more particular first.
var presetHints = []struct {
	preset string
	stems  []string
}{
	{"post-booking-case", []string{"postbooking", "case", "amendment"}},
	{"settlement-reconciliation", []string{"settlement", "reconciliation", "payment", "payout", "ledger"}},
	{"booking-transitions", []string{"booking", "reservation"}},
	{"quote-lifecycle", []string{"quote"}},
	{"offer-publication", []string{"offer"}},
	{"canonical-change", []string{"canonical", "catalog", "catalogue"}},
	{"usage-governance", []string{"usage", "quota", "metering", "governance"}},
}

func (w words) preset() string {
	w = strings.Fields(strings.ReplaceAll(w.String(), "post booking", "postbooking"))
	for _, hint := range presetHints {
		if w.hasAny(hint.stems...) {
			return hint.preset
		}
	}
	return ""
}

// squeezed lets `eventType`, `event_type` and `X-Event-Type` compare equal.
func squeezed(name string) string {
	return squeezer.Replace(strings.TrimPrefix(strings.ToLower(name), "x-"))
}

var squeezer = strings.NewReplacer("-", "", "_", "")
