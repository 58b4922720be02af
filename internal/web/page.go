package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/version"

	"dlqwatch/internal/access"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed templates
	templateFiles embed.FS
)

// templates are parsed on first use, so that a process whose page nobody opens does not pay for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"number": number, "duration": duration, "ago": ago, "stamp": stamp, "percent": percent, "plural": pluralOf,
		"ruleValue": ruleValue, "ruleState": ruleState, "familyState": familyState, "deliveryStates": deliveryStates,
		"findingState": findingState, "sourceState": sourceState, "receiverState": receiverState,
		"measures": measures, "reasons": reasons, "published": published, "firing": firing, "failedChecks": failedChecks,
		"letterState": letterState, "outcomeState": outcomeState, "sentence": sentence, "fromNow": fromNow, "journalState": journalState,
		"dotted": dotted, "id": elementID, "isZero": isZero, "trendSpan": trendSpan, "lasted": lasted, "advice": advice, "positive": positive, "runbook": runbookAnchor,
	}).ParseFS(templateFiles, "templates/*.html"))
})

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'"

// frame is what every page has around its content.
type frame struct {
	// Root starts every link, and ends in a slash. Without an external path it is relative, which suits any proxy.
	Root string
	// Path is that of the route, without the prefix of the external URL.
	Path    string
	Title   string
	Version string
	// Live means that the page refreshes itself.
	Live    bool
	DryRun  bool
	Name    string
	Time    time.Time
	Notices []notice
	// Access means that people can log in, and Login is set on a page for which one has.
	Access bool
	Login  *access.Login
	// Interactive means that a reload would undo what the reader has typed or unfolded.
	Interactive bool
}

func (o Options) frame(r *http.Request, title string) frame {
	root := "./" + strings.Repeat("../", max(0, strings.Count(r.URL.EscapedPath(), "/")-1))
	if prefix := o.prefix(); prefix != "" {
		root = prefix + "/"
	}
	page := frame{Root: root, Path: r.URL.Path, Title: title, Version: version.Version, Time: time.Now(), Access: o.hasAccess()}
	if snap := o.Current(); snap != nil {
		page.Name = snap.Name
	}
	return page
}

// message is a page that has only something to say.
type message struct {
	frame
	Text string
}

// render sends the page whole or not at all: half a status page could pass for a healthy one.
func render(w http.ResponseWriter, status int, name string, view any) {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, view); err != nil {
		http.Error(w, "The page cannot be shown: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cache-Control", "no-store")
	// An address may hold a key. With no-referrer, a form's Origin would be null, and over plain HTTP it would pass for another site's.
	w.Header().Set("Referrer-Policy", "strict-origin")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // fails only when the client has gone
}
