package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
)

const (
	// workTimeout is how long a page behind a login may take. A query over millions of letters takes seconds.
	workTimeout = 2 * time.Minute
	// sendTimeout is the further time in which the browser must take it.
	sendTimeout = 30 * time.Second
)

// visit is one request of someone who is logged in.
type visit struct {
	ctx context.Context
	// form is the query of a GET, or the body of a POST.
	form  url.Values
	frame frame
	login access.Login
}

// answer is the page that a visit gets. With a redirect, the browser is sent to that address under the root instead.
type answer struct {
	template string
	view     any
	// refused is why the visit failed, for a page that shows this itself and so keeps what was typed.
	refused  error
	redirect string
}

// guardedPage is a page behind a login. It only translates: the operations of package api check the login's families.
type guardedPage struct {
	title string
	role  access.Role
	show  func(visit) (answer, error)
	// command does the same job in a terminal, for where nobody can log in. It gets the family of the request, if there is one.
	command func(family, rule string) string
}

func (o Options) mountGuardedPages(mux *http.ServeMux) {
	history := func(family, _ string) string { return "history " + family + " --key=KEY" }
	report := func(string, string) string { return "report --since=7d" }
	settle := func(family, _ string) string { return "settle " + orName(family) + " --key=KEY --as=fixed --why=TEXT" }
	silence := func(family, rule string) string {
		if rule != "" {
			rule = " --rule=" + rule
		}
		return "silence " + orName(family) + rule + " --for=1h --why=TEXT"
	}
	for pattern, page := range map[string]guardedPage{
		"GET /letters":   {"Letters", access.Viewer, o.showLetters, history},
		"GET /incidents": {"Incidents", access.Viewer, o.showIncidents, report},
		"GET /settle":    {"Settle letters", access.Operator, o.showSelection, settle},
		"POST /settle":   {"Settle letters", access.Operator, o.settle, settle},
		"GET /silences":  {"Silences", access.Viewer, o.showSilences, silence},
		"POST /silences": {"Silences", access.Operator, o.changeSilences, silence},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { o.serveGuarded(w, r, page) })
	}
}

func orName(family string) string {
	if family == "" {
		return "FAMILY"
	}
	return family
}

// hasAccess reports whether anyone can log in.
func (o Options) hasAccess() bool { return o.API != nil && o.API.Guard.Enabled() }

func (o Options) serveGuarded(w http.ResponseWriter, r *http.Request, page guardedPage) {
	// Another site must not lay its own page over a button.
	w.Header().Set("X-Frame-Options", "DENY")
	v := visit{frame: o.frame(r, page.title)}
	if !o.hasAccess() {
		render(w, http.StatusForbidden, "no-access", message{v.frame, o.commandFor(page, r.URL.Query())})
		return
	}
	var shown answer
	var err error
	if v.login, err = o.API.Guard.Admit(w, r, page.role); err == nil {
		v.form, err = formOf(r)
	}
	if err == nil {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(workTimeout + sendTimeout)) // fails only when the client has gone
		ctx, cancel := context.WithTimeout(r.Context(), workTimeout)
		defer cancel()
		v.ctx, v.frame.Login = ctx, &v.login
		shown, err = page.show(v)
	}
	switch {
	case err != nil:
		v.frame.Title = refusalTitle(api.StatusOf(err))
		render(w, api.StatusOf(err), "message", message{v.frame, sentence(err.Error())})
	case shown.redirect != "":
		// http.Redirect would make the address absolute, and lose a prefix that a proxy has stripped.
		w.Header().Set("Location", v.frame.Root+shown.redirect)
		w.WriteHeader(http.StatusSeeOther)
	case shown.refused != nil:
		render(w, api.StatusOf(shown.refused), shown.template, shown.view)
	default:
		render(w, http.StatusOK, shown.template, shown.view)
	}
}

// commandFor names only a family and a rule that exist, so that no link can put its own text into a command that is then pasted.
func (o Options) commandFor(page guardedPage, query url.Values) string {
	var name, ruleName string
	if family := findFamily(o.Current(), query.Get("family")); family != nil {
		name = string(family.Name)
		for _, rule := range family.Rules {
			if rule.Name == query.Get("rule") {
				ruleName = rule.Name
			}
		}
	}
	return strings.Join(strings.Fields("dlqwatch "+page.command(name, ruleName)), " ")
}

func formOf(r *http.Request) (url.Values, error) {
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, access.ErrTooLarge
	} else if err != nil {
		return nil, api.Invalid("the form cannot be read: %v", err)
	}
	if r.Method == http.MethodPost {
		return r.PostForm, nil
	}
	return r.Form, nil
}

func refusalTitle(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "Log in"
	case http.StatusForbidden:
		return "Not allowed"
	case http.StatusNotFound:
		return "Not found"
	}
	return "That did not work"
}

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

// refusal is the notice at the top of a form that was refused. A nil error gives none.
func refusal(err error) []notice {
	if err == nil {
		return nil
	}
	return []notice{{Tone: toneError, Lead: "That did not work.", Text: sentence(err.Error())}}
}

// MayOperate reports whether the page should offer to change something in a family.
func (f frame) MayOperate(family collectors.Family) bool {
	return f.Login != nil && f.Login.May(access.Operator, family)
}

// familiesOf lists the running families in which a login has a role.
func (o Options) familiesOf(login access.Login, role access.Role) (names []collectors.Family) {
	if snap := o.Current(); snap != nil {
		for _, family := range snap.Families {
			if login.May(role, family.Name) {
				names = append(names, family.Name)
			}
		}
	}
	return names
}
