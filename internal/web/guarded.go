package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
	"dlqwatch/internal/snapshot"
)

// pageRequest is one request of someone who is logged in.
type pageRequest struct {
	ctx context.Context
	// form is the query of a GET, or the body of a POST.
	form  url.Values
	frame frame
	login access.Login
}

// answer is the page that a request gets. With a redirect, the browser is sent to that address under the root instead.
type answer struct {
	template string
	view     any
	// refused is why the request failed, for a page that shows this itself and so keeps what was typed.
	refused  error
	redirect string
}

// guardedPage is a page behind a login. It only translates: the operations of package api check the login's families.
type guardedPage struct {
	title string
	role  access.Role
	show  func(pageRequest) (answer, error)
	// command does the same job in a terminal, for where nobody can log in.
	command func(commandScope) string
}

func (o Options) mountGuardedPages(mux *http.ServeMux) {
	for pattern, page := range map[string]guardedPage{
		"GET /letters":   {"Letters", access.Viewer, o.showLetters, historyCommand},
		"GET /incidents": {"Incidents", access.Viewer, o.showIncidents, reportCommand},
		"GET /settle":    {"Settle letters", access.Operator, o.showSelection, settleCommand},
		"POST /settle":   {"Settle letters", access.Operator, o.settle, settleCommand},
		"GET /silences":  {"Silences", access.Viewer, o.showSilences, silenceCommand},
		"POST /silences": {"Silences", access.Operator, o.changeSilences, silenceCommand},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { o.serveGuarded(w, r, page) })
	}
}

// hasAccess reports whether anyone can log in.
func (o Options) hasAccess() bool { return o.API != nil && o.API.Guard.Enabled() }

func (o Options) serveGuarded(w http.ResponseWriter, r *http.Request, page guardedPage) {
	// Another site must not lay its own page over a button.
	w.Header().Set("X-Frame-Options", "DENY")
	req := pageRequest{frame: o.frame(r, page.title)}
	if !o.hasAccess() {
		render(w, http.StatusForbidden, "no-access", message{req.frame, page.command(scopeOf(o.Current(), r.URL.Query()))})
		return
	}
	var shown answer
	err := o.API.Handle(w, r, page.role, func(r *http.Request, login access.Login) (err error) {
		req.ctx, req.login, req.frame.Login = r.Context(), login, &login
		if req.form, err = formOf(r); err == nil {
			shown, err = page.show(req)
		}
		return err
	})
	switch {
	case err != nil:
		req.frame.Title = refusalTitle(api.StatusOf(err))
		render(w, api.StatusOf(err), "message", message{req.frame, sentence(err.Error())})
	case shown.redirect != "":
		// http.Redirect would make the address absolute, and lose a prefix that a proxy has stripped.
		w.Header().Set("Location", req.frame.Root+shown.redirect)
		w.WriteHeader(http.StatusSeeOther)
	case shown.refused != nil:
		render(w, api.StatusOf(shown.refused), shown.template, shown.view)
	default:
		render(w, http.StatusOK, shown.template, shown.view)
	}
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

// MayOperate reports whether the page should offer to change something in a family.
func (f frame) MayOperate(family collectors.Family) bool {
	return f.Login != nil && f.Login.May(access.Operator, family)
}

// familiesOf lists the running families in which a login has a role.
func (o Options) familiesOf(login access.Login, role access.Role) []*snapshot.Family {
	families, _ := split(o.Current().Families, func(f *snapshot.Family) bool { return login.May(role, f.Name) })
	return families
}

func namesOf(families []*snapshot.Family) (names []collectors.Family) {
	for _, family := range families {
		names = append(names, family.Name)
	}
	return names
}
