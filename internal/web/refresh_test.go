package web_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/snapshot/snapshottest"
)

func TestRefreshInChromium(t *testing.T) {
	for name, test := range map[string]func(*site, browser){
		"focus, selection and view stay with a family that moves": (*site).familyMoves,
		"a fold stays open while it has nothing to show":          (*site).backlogEmpties,
		"what was typed stays":                                    (*site).typingStays,
		"a lost server is not shown as current":                   (*site).lostContactShows,
	} {
		t.Run(name, func(t *testing.T) { test(newSite(t), inChromium(t)) })
	}
}

func TestThePageRefreshesOnItsOwnTimer(t *testing.T) {
	s, b := newSite(t), inChromium(t)
	b.open(s.root + "?family=booking-transitions")
	b.run(`window.same = true; scrollTo(0, 300)`)
	s.edit(func(booking *snapshot.Family, _ *snapshot.Snapshot) { booking.DLQs[0].Reasons["CardDeclined"] = 1 })
	b.shows("CardDeclined")
	b.expect(`window.same && scrollY > 200`)
}

// ranking has 60 families, of which those from first to last fire and so sort to the top.
func ranking(first, last int) *snapshot.Snapshot {
	snap := estate()
	calm := *snap.Families[1]
	snap.Families = nil
	for i := range 60 {
		f := calm
		f.Name = collectors.Family(fmt.Sprintf("family-%02d", i))
		f.Rules = []snapshot.Rule{{Name: "dlq-growth", Severity: "error", Firing: first <= i && i <= last}}
		snap.Families = append(snap.Families, &f)
	}
	return snap
}

func (s *site) familyMoves(b browser) {
	const link = `document.querySelector('a[href$="family-30"]')`
	s.current.Store(ranking(0, 0))
	b.open(s.root)
	b.run(link + `.focus(); getSelection().selectAllChildren(` + link + `); ` + link + `.scrollIntoView({block: "center"})`)
	top := evaluate[float64](b, link+`.getBoundingClientRect().top`)
	for _, firing := range [][2]int{{45, 59}, {20, 35}, {0, 1}} { // down, up, and down again
		s.current.Store(ranking(firing[0], firing[1]))
		b.refresh(fmt.Sprint(firing[1]-firing[0]+1, " of 60 families firing"))
		b.expect(`document.activeElement.textContent === "family-30"`)
		b.expect(`getSelection().toString() === "family-30"`)
		b.expect(fmt.Sprintf(`Math.abs(%s.getBoundingClientRect().top - %f) < 2`, link, top))
	}
	b.leave(func() { b.press(enter) })
	b.expect(`document.querySelector("h1").textContent.startsWith("family-30")`)
}

func (s *site) backlogEmpties(b browser) {
	b.open(s.root + "?family=booking-transitions")
	b.click("What is waiting")
	b.shows("1,188 booking.created")

	// It has caught up, and so moves to the consumers that are folded away.
	s.edit(func(booking *snapshot.Family, _ *snapshot.Snapshot) {
		c := &booking.Consumers[1]
		c.Backlog, c.LagMessages, c.Lag, c.Unsupported, c.Mismatched = nil, new(int64), new(snapshot.Seconds), nil, nil
	})
	b.refresh("What is waiting Nothing")
	s.edit(func(booking *snapshot.Family, _ *snapshot.Snapshot) {
		booking.Consumers, booking.Owner = nil, "no-consumers"
	})
	b.refresh("no-consumers")
	s.current.Store(estate())
	b.refresh("1,188 booking.created")
}

func (s *site) typingStays(b browser) {
	s.current.Store(snapshottest.Crowd(time.Now(), 100))
	b.open(s.root + "?family=canonical-change")
	b.run(`document.querySelector("[name=q]").focus()`)
	b.press("stream-00" + tab)
	s.current.Store(snapshottest.Crowd(time.Now(), 120))
	b.refresh("consumer-00119")
	b.leave(func() { b.press(enter) })
	b.expect(`location.search.endsWith("q=stream-00")`)
}

func (s *site) lostContactShows(b browser) {
	s.current.Store(nil)
	b.open(s.root)
	b.shows("has read nothing yet")
	s.current.Store(estate())
	b.refresh("booking-transitions")

	s.down.Store(true)
	b.refresh("Lost contact")
	if title := evaluate[string](b, "document.title"); !strings.Contains(title, "Lost contact") {
		b.t.Errorf("the tab is called %q", title)
	}
	s.down.Store(false)
	b.refresh("booking-transitions")
	b.await(`!document.body.innerText.includes("Lost contact") && document.title.includes("firing")`)
}
