package web_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"dlqwatch/internal/snapshot"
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

func TestInChromium(t *testing.T) {
	s := newSite(t)
	b := newBrowser(t)
	for _, step := range []struct {
		name string
		test func(*testing.T, *browser)
	}{
		{"pages fit each screen", s.pagesFitEachScreen},
		{"long names and markup stay text on a phone", s.hostileTextFits},
		{"a refresh keeps the reader's place", s.refreshKeepsThePlace},
		{"a lost server is not shown as current", s.lostContactShows},
	} {
		t.Run(step.name, func(t *testing.T) {
			b.t = t
			s.current.Store(estate())
			step.test(t, b)
		})
	}
	for _, url := range b.requests {
		if !strings.HasPrefix(url, s.root) {
			t.Errorf("the page asked for %s, outside %s", url, s.root)
		}
	}
	if len(b.requests) == 0 {
		t.Error("no request was recorded")
	}
}

// overflowing lists what is cut off by the edge of the screen or of its card.
const overflowing = `[...document.querySelectorAll("html, .card, .measure")].filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.id || e.className || e.tagName)`

func (s *site) pagesFitEachScreen(t *testing.T, b *browser) {
	for name, path := range map[string]string{"overview": "", "family": "?family=booking-transitions", "unread": "?family=post-booking-case", "runbooks": "runbooks"} {
		b.open(s.root + path)
		for _, on := range []screen{{1360, "light"}, {1360, "dark"}, {800, "light"}, {360, "dark"}} {
			b.use(on)
			if cut := evaluate[[]string](b, overflowing); len(cut) > 0 {
				t.Errorf("%s on %v cuts off %v", name, on, cut)
			}
			red := evaluate[int](b, `+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]`)
			if (red < 128) != (on.scheme == "dark") {
				t.Errorf("%s on %v has a background with red at %d", name, on, red)
			}
			if *screenshots != "" {
				b.screenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, on.width, on.scheme)))
			}
		}
	}
	if len(b.complaints) > 0 {
		t.Errorf("Chromium complained: %v", b.complaints)
	}
}

func (s *site) hostileTextFits(t *testing.T, b *browser) {
	s.current.Store(withText(markup + strings.Repeat("W", 128)))
	for _, path := range []string{"", "?family=booking-transitions"} {
		b.open(s.root + path)
		b.shows(markup)
		for _, width := range []int{360, 800} {
			b.use(screen{width, "light"})
			if cut := evaluate[[]string](b, overflowing); len(cut) > 0 {
				t.Errorf("/%s at %d cuts off %v", path, width, cut)
			}
		}
	}
}

// refreshNow is what a phone does when the page comes back into sight.
const refreshNow = `document.dispatchEvent(new Event("visibilitychange"))`

func (s *site) refreshKeepsThePlace(t *testing.T, b *browser) {
	b.use(screen{1360, "light"})
	b.open(s.root + "?family=booking-transitions")
	evaluate[bool](b, `window.same = true; document.querySelector("#consumers details").open = true; scrollTo(0, 500); true`)
	next := estate()
	next.Families[0].DLQs[0].Reasons["CardDeclined"] = 1
	next.Families[0].Consumers[0].Lag = new(snapshot.Seconds(999)) // overtakes the one that is open
	s.current.Store(next)

	b.shows("CardDeclined") // on its own timer
	if !evaluate[bool](b, `window.same && scrollY > 400 && document.querySelector("#consumers details").open`) {
		t.Error("the page was reloaded, scrolled or folded")
	}
}

func (s *site) lostContactShows(t *testing.T, b *browser) {
	s.current.Store(nil)
	b.open(s.root)
	b.shows("has read nothing yet")
	s.current.Store(estate())
	evaluate[bool](b, refreshNow)
	b.shows("booking-transitions")

	s.down.Store(true)
	evaluate[bool](b, refreshNow)
	b.shows("Lost contact")
	if title := evaluate[string](b, "document.title"); !strings.Contains(title, "Lost contact") {
		t.Errorf("the tab is called %q", title)
	}
	s.down.Store(false)
	evaluate[bool](b, refreshNow)
	b.await(`!document.body.innerText.includes("Lost contact") && document.title.includes("firing")`)
}
