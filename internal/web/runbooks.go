package web

import (
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/parser"

	"dlqwatch/docs"
)

const ownRulesAnchor = "your-own-rules"

// runbookAnchor is the id of a rule's section. A rule that has none gets the general one.
func runbookAnchor(rule string) string {
	if strings.Contains(docs.Runbooks, "\n### "+rule+"\n") {
		return strings.ToLower(rule)
	}
	return ownRulesAnchor
}

var runbooksHTML = sync.OnceValues(func() (template.HTML, error) {
	var out strings.Builder
	err := goldmark.New(goldmark.WithParserOptions(parser.WithAutoHeadingID())).Convert([]byte(docs.Runbooks), &out)
	return template.HTML(out.String()), err
})

func (o Options) serveRunbooks(w http.ResponseWriter, r *http.Request) {
	body, err := runbooksHTML()
	if err != nil {
		http.Error(w, "The runbooks cannot be shown: "+err.Error(), http.StatusInternalServerError)
		return
	}
	render(w, http.StatusOK, "runbooks", struct {
		frame
		Body template.HTML
	}{o.frame(r, "Runbooks"), body})
}
