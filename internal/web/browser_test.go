package web_test

import (
	_ "embed"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/snapshot/snapshottest"
	"dlqwatch/internal/web"
)

var screenshots = flag.String("screenshots", "", "a folder to save a picture of each page in")

// site is the routes behind a proxy that strips a prefix of which dlqwatch knows nothing.
type site struct {
	root    string
	current atomic.Pointer[snapshot.Snapshot]
	down    atomic.Bool
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{}
	s.current.Store(estate())
	routes := http.StripPrefix("/tools/dlq", web.Handler(web.Options{Current: s.current.Load}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			http.Error(w, "Bad gateway", http.StatusBadGateway)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.root = server.URL + "/tools/dlq/"
	return s
}

// edit publishes the estate with a change.
func (s *site) edit(change func(booking *snapshot.Family, all *snapshot.Snapshot)) {
	snap := estate()
	change(snap.Families[0], snap)
	s.current.Store(snap)
}

//go:embed testdata/flaws.js
var findFlaws string

func (b browser) hasNoFlaws(page string) {
	b.t.Helper()
	for _, flaw := range decode[[]string](b.t, b.run(findFlaws)) {
		b.t.Errorf("%s: %s", page, flaw)
	}
}

const unfoldAll = `document.querySelectorAll("details").forEach(fold => fold.open = true)`

// fitsEachScreen checks the look of the page that is open, with its folds undone, and saves pictures if asked to.
func (b browser) fitsEachScreen(page string) {
	b.t.Helper()
	screens := []screen{desktop, {800, 800, "light"}, {360, 640, "dark"}}
	if *screenshots != "" {
		for _, on := range append(screens, screen{1360, 800, "dark"}) {
			b.use(on)
			b.screenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", page, on.width, on.scheme)))
		}
	}
	b.run(unfoldAll)
	for _, on := range screens {
		b.use(on)
		b.hasNoFlaws(fmt.Sprint(page, " on ", on))
		red := evaluate[int](b, `+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]`)
		if (red < 128) != (on.scheme == "dark") {
			b.t.Errorf("%s on %v has a background with red at %d", page, on, red)
		}
	}
	b.use(desktop)
}

var statusPages = map[string]string{
	"overview": "", "family": "?family=booking-transitions", "unread": "?family=post-booking-case", "calm": "?family=quote-lifecycle", "runbooks": "runbooks",
}

func TestPagesFitEachScreen(t *testing.T) {
	s, b := newSite(t), inChromium(t)
	for name, path := range statusPages {
		b.open(s.root + path)
		b.fitsEachScreen(name)
		b.expect(fmt.Sprintf(`performance.getEntriesByType("resource").every(r => r.name.startsWith(%q))`, s.root))
	}
	if complaints := b.complaints(); len(complaints) > 0 {
		t.Errorf("Chromium complained: %v", complaints)
	}
}

func TestLongNamesAndMarkupStayTextOnAPhone(t *testing.T) {
	s, b := newSite(t), inChromium(t)
	s.current.Store(withText(markup + strings.Repeat("W", 128)))
	for _, path := range []string{"", "?family=booking-transitions"} {
		b.open(s.root + path)
		b.shows(markup)
		b.run(unfoldAll)
		for _, on := range []screen{phone, {800, 800, "light"}} {
			b.use(on)
			b.hasNoFlaws(fmt.Sprint("/", path, " on ", on))
		}
	}
}

func TestAPhonesFirstScreenSaysWhatIsWrong(t *testing.T) {
	s, b := newSite(t), inChromium(t)
	s.edit(func(booking *snapshot.Family, _ *snapshot.Snapshot) {
		for i := range 13 {
			booking.Rules = append(booking.Rules, snapshot.Rule{Name: fmt.Sprint("fine-", i), Test: "late_events above 0"})
		}
	})
	b.use(phone)
	b.open(s.root + "?family=booking-transitions")
	firstScreen := evaluate[string](b, `[...document.querySelectorAll("main :is(h2, p)")]
		.filter(e => e.checkVisibility() && e.getBoundingClientRect().bottom <= innerHeight).map(e => e.textContent).join(" ")`)
	says(t, firstScreen, "dlq-growth", "SupplierTimeoutError in 8 of 12 letters", "dlq-age", "inhibited by dlq-growth", "booking-projector is 4m 5s behind")
	if text := b.text(); strings.Contains(text, "fine-") || strings.Contains(text, "booking-mailer main") {
		t.Errorf("what is fine is not folded away:\n%s", text)
	}
	b.click("Rules")
	b.click("1 consumer keeps up")
	says(t, b.text(), "booking-mailer main", "fine-12")
}

func TestAPhoneCountsTheReasonsThatItFoldsAway(t *testing.T) {
	s, b := newSite(t), inChromium(t)
	s.edit(func(booking *snapshot.Family, _ *snapshot.Snapshot) {
		booking.DLQs[0].Reasons = map[string]int64{}
		for i := range int64(25) {
			booking.DLQs[0].Reasons[fmt.Sprintf("Reason%02d", i)] = 25 - i
		}
	})
	b.use(phone)
	b.open(s.root + "?family=booking-transitions")
	says(t, b.text(), "Reason04 21 20 more reasons, with 210 letters")
	b.click("20 more reasons")
	says(t, b.text(), "Reason24 1")
}

func TestShowAllGoesOnWhereTheListEnded(t *testing.T) {
	s, b := newSite(t), inChromium(t)
	s.current.Store(snapshottest.Crowd(time.Now(), 200))
	b.open(s.root + "?family=canonical-change")
	b.follow("Show all")
	b.expect(`document.querySelector(":target").textContent.includes("consumer-00169")`)
	b.await(`scrollY > 500 && document.querySelector(":target").getBoundingClientRect().bottom < innerHeight`)
}

func TestAWrongAddressLeadsBack(t *testing.T) {
	s, b := newSite(t), inChromium(t)
	for _, path := range []string{"nope", "runbooks/", "a/b%2Fc/d", "?family=gone"} {
		b.open(s.root + path)
		b.expect(`getComputedStyle(document.querySelector(".bar")).display === "flex"`)
		b.follow("All families")
		b.shows("3 of 7 families firing")
	}
}

func TestInFirefox(t *testing.T) {
	b := inFirefox(t)
	s := newSite(t)
	for _, name := range []string{"overview", "family"} {
		b.open(s.root + statusPages[name])
		b.run(unfoldAll)
		b.hasNoFlaws(name)
	}
	s.backlogEmpties(b)
	s.familyMoves(b)
}
