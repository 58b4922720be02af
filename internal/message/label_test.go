package message_test

import (
	"slices"
	"testing"

	"dlqwatch/internal/message"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"booked":           "booked",
		"a\nb\x1b[2J":      "a b [2J",
		"a\xffb":           "a\uFFFDb",
		"a\u202Eb":         "a\uFFFDb",
		"0123456789abcdef": "0123456789",
		"ééééé€":           "ééééé",
		"123456789€":       "123456789",
	} {
		if got := message.Clean(text, 10); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestLabelsAreCapped(t *testing.T) {
	labels := message.NewLabels(2, 5)
	of := func(values ...string) (got []string) {
		for _, value := range values {
			got = append(got, labels.Of([]byte(value)))
		}
		return got
	}
	if got, want := of("", "other", "a", "too long", "too low", "c", "a"), []string{"", "other", "a", "too l", "too l", "other", "a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	labels.Retain(func(label string) bool { return label == "a" })
	if got, want := of("c", "d", "a"), []string{"c", "other", "a"}; !slices.Equal(got, want) {
		t.Errorf("after a place was freed: got %q, want %q", got, want)
	}
}

func TestLabelOutlivesItsMessage(t *testing.T) {
	labels, buffer := message.NewLabels(1, 10), []byte("first")
	label := labels.Of(buffer)
	copy(buffer, "later")
	if again := labels.OfString("first"); label != "first" || again != "first" {
		t.Errorf("the label became %q and %q when the buffer was reused", label, again)
	}
}
