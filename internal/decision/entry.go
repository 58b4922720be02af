// Package decision describes what no store can tell a second time: that a person has settled letters or set a silence,
// and that evidence has shown letters to be recovered. Each is an entry in a log that is only added to and is kept for good.
// For that reason an entry holds no business key and no event id.
package decision

import (
	"crypto/rand"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// ID names an entry in every process. Whoever repeats a request with the same ID adds nothing.
type ID string

// NewID returns a random ID.
func NewID() ID { return ID(rand.Text()[:16]) }

// Order places an entry among those of all processes, whose logs may have them in different sequences. An entry comes after
// every other that its process had. Beyond that, a person's has the time in microseconds, and any other is as low as it can be,
// so that it overrules no decision that its process did not know of. Ids break a tie.
type Order int64

// Entry is one decision. Exactly one of Settlement, Silence and Lift is set. Its JSON form is stored and hashed.
type Entry struct {
	ID    ID        `json:"id"`
	Time  time.Time `json:"time"`
	Order Order     `json:"order,omitempty"`
	// By and Why are empty in an entry that follows from evidence.
	By  string `json:"by,omitempty"`
	Why string `json:"why,omitempty"`

	Settlement *Settlement `json:"settlement,omitempty"`
	Silence    *Silence    `json:"silence,omitempty"`
	// Lift is the entry of the silence that this one ends.
	Lift ID `json:"lift,omitempty"`
}

// Settlement ends letters in one family, or makes them pending again.
type Settlement struct {
	Family collectors.Family `json:"family"`
	// Ending is empty if the settlement takes earlier ones back.
	Ending collectors.Ending `json:"ending,omitempty"`
	Count  int64             `json:"count"`
	// OtherFamilies lists those that also claimed some of the letters. When Family no longer claims a letter,
	// the settlement holds for whichever family has taken it over, and that is never one of these.
	OtherFamilies []collectors.Family `json:"other_families,omitempty"`
	// Evidence is nil where a person decided.
	Evidence *Evidence `json:"evidence,omitempty"`
	// Letters can be large, so it is stored beside the rest and is left out of a Summary.
	Letters []Letters `json:"-"`
}

// Silence holds back the pages of some rules from the time of its entry.
type Silence struct {
	// Families is empty for all, or for all that use Source if that is set.
	Families []collectors.Family   `json:"families,omitempty"`
	Source   collectors.SourceName `json:"source,omitempty"`
	Rules    []rules.Name          `json:"rules,omitempty"` // empty for all
	Until    time.Time             `json:"until"`
}

// Stores names the stores in which the entry settles letters.
func (e Entry) Stores() (names []string) {
	if e.Settlement != nil {
		for _, letters := range e.Settlement.Letters {
			names = append(names, letters.Store)
		}
	}
	return names
}
