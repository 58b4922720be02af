package decode

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dlqwatch/internal/message"
)

const (
	maxRemarks     = 500
	maxRemarkBytes = 1000
	maxShownBytes  = 80
	maxListed      = 30
)

// Remark is an error or a warning about one place in the file. It holds no secret.
type Remark struct {
	File    string
	Line    int    // 0 for the file as a whole
	Path    string // such as a.b[0].c
	Message string // what is wrong, and how to mend it
}

func (r Remark) String() string {
	text := message.Clean(r.File, maxRemarkBytes)
	if r.Line > 0 {
		text += ": line " + strconv.Itoa(r.Line)
	}
	if r.Path != "" {
		text += ": " + r.Path
	}
	return text + ": " + r.Message
}

// InvalidError lists all that is wrong with a file, by line.
type InvalidError []Remark

// Error gives one line for each mistake.
func (e InvalidError) Error() string {
	lines := make([]string, len(e))
	for i, remark := range e {
		lines[i] = remark.String()
	}
	return strings.Join(lines, "\n")
}

// remarks collects errors or warnings. What an alias or `defaults` repeats is said once.
type remarks struct {
	list []Remark
	seen map[remarkKey]bool
}

type remarkKey struct {
	file         *file
	line, column int
	message      string
}

func (r *remarks) add(in *file, n *Node, text string) {
	key := remarkKey{in, n.Line, n.column, text}
	if r.seen[key] || r.full() {
		return
	}
	if r.seen == nil {
		r.seen = map[remarkKey]bool{}
	}
	r.seen[key] = true
	r.list = append(r.list, Remark{File: in.path, Line: n.Line, Path: n.Path(), Message: message.Clean(text, maxRemarkBytes)})
}

func (r *remarks) full() bool { return len(r.list) >= maxRemarks }

// sorted puts the remarks in the order of the files, and by line.
func (r *remarks) sorted(files []*file) []Remark {
	order := map[string]int{}
	for i, f := range files {
		order[f.path] = i
	}
	slices.SortStableFunc(r.list, func(a, b Remark) int {
		return cmp.Or(cmp.Compare(order[a.File], order[b.File]), cmp.Compare(a.Line, b.Line))
	})
	if r.full() {
		return append(r.list, Remark{File: files[0].path, Message: fmt.Sprintf("stopped after %d: mend these and check again", maxRemarks)})
	}
	return r.list
}

// secretLike matches what a secret under the wrong key looks like: a routing key or token, or a URL or DSN with a password.
var secretLike = regexp.MustCompile(`(?i)[a-z0-9+/]{20,}|:[^@]*@|password|secret|token`)

// Quote is text as a message may show it.
func Quote(text string) string {
	text = message.Clean(text, maxShownBytes)
	if secretLike.MatchString(text) {
		return "this value"
	}
	return `"` + text + `"`
}

// Advise names the choice that was probably meant, or else all of them.
func Advise[T ~string](given string, choices []T) string {
	if meant, ok := Nearest(given, choices); ok {
		return fmt.Sprintf("did you mean `%s`?", meant)
	}
	return "use one of " + Join(choices)
}

// Join lists names for a message, and cuts a long list short.
func Join[T ~string](names []T) string {
	words := make([]string, 0, maxListed+1)
	for _, name := range names[:min(len(names), maxListed)] {
		words = append(words, string(name))
	}
	if len(names) > maxListed {
		words = append(words, "...")
	}
	return strings.Join(words, ", ")
}

// Nearest returns the choice with the fewest edits from given, and whether that is few enough to be a slip.
func Nearest[T ~string](given string, choices []T) (T, bool) {
	given = strings.ToLower(given[:min(len(given), maxShownBytes)])
	var best T
	fewest := maxShownBytes * 2
	for _, choice := range choices[:min(len(choices), 4*maxListed)] {
		if n := edits(given, strings.ToLower(string(choice[:min(len(choice), maxShownBytes)]))); n < fewest {
			best, fewest = choice, n
		}
	}
	return best, fewest <= max(1, len(given)/3)
}

// edits is the number of insertions, deletions, changes and swaps of neighbours that turn a into b.
func edits(a, b string) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		before, last, row = last, row, before
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(last[j+1], row[j], last[j]) + 1
			if a[i] == b[j] {
				row[j+1] = min(row[j+1], last[j])
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Either words some choices as "a, b or c".
func Either(choices []string) string {
	last := len(choices) - 1
	if last < 1 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
