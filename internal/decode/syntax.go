package decode

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSearchedBytes is the size up to which a file is parsed again and again to find the line of a mistake.
const maxSearchedBytes = 128 << 10

var (
	syntaxMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	// bareVariable matches ${VAR} without quotes inside braces or brackets.
	bareVariable = regexp.MustCompile(`(?m)^[^#\n]*[^$][{\[](?:[^"'\n]|"[^"\n]*"|'[^'\n]*')*\$\{`)
)

var syntaxMends = []struct{ symptom, mend string }{
	{"escape", "put a pattern or a Windows path in single quotes"},
	{"alphabetic or numeric character", "quote a value that starts with * or &, as in \"*\""},
	{"tab character", "indent with spaces"},
	{"cannot start any token", "indent with spaces and not tabs, and quote a value that starts with @, % or `"},
	{"mapping values are not allowed", "check the indentation, and quote a value that holds `: `"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "save the file as plain UTF-8 text"},
	{"max depth", "the file is nested too deep"},
	{"", "check the indentation, brackets and quotes on this line and those above it"},
}

// pasted holds what comes along when a file is copied from a web page, and that YAML would misread or blame on something else.
var pasted = []struct {
	sign *regexp.Regexp
	mend string
}{
	{regexp.MustCompile("(?m)^```"), "this is a Markdown fence: remove it, and the one that closes it"},
	{regexp.MustCompile(`(?m)^[ -]*(?:[\w.-]+:)?\x{A0}`), "this line has a no-break space, which YAML takes for a letter: replace each with a plain space"},
}

func (d *Decoder) refusePasted(data []byte) bool {
	for _, known := range pasted {
		if at := known.sign.FindIndex(data); at != nil {
			d.Failf(d.onLine(lineAt(data, at[0])), "%s", known.mend)
			return true
		}
	}
	return false
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

func (d *Decoder) syntaxError(err error, data []byte) {
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	at, problem := d.onLine(0), parts[2]
	if at.Line = firstLineWith(err, data); at.Line == 0 {
		at.Line, _ = strconv.Atoi(parts[1])
	}
	if strings.HasPrefix(problem, "unknown anchor") { // its name may be a password
		d.Failf(at, "this alias has no anchor above it: define the anchor first, or quote a value that starts with `*`")
		return
	}
	if bare := bareVariable.FindIndex(data); bare != nil && strings.Contains(problem, "expected ','") {
		at.Line = lineAt(data, bare[1])
		d.Failf(at, "inside braces or brackets a variable needs quotes: write \"${NAME}\"")
		return
	}
	for _, known := range syntaxMends {
		if strings.Contains(problem, known.symptom) {
			d.Failf(at, "not valid YAML (%s): %s", problem, known.mend)
			return
		}
	}
}

// firstLineWith returns how many lines it takes to get the error, or 0. The parser's own line is often
// the one before the start of the enclosing block, which can be a whole family away.
func firstLineWith(err error, data []byte) int {
	if len(data) > maxSearchedBytes {
		return 0
	}
	lines := bytes.SplitAfter(data, []byte("\n"))
	last := sort.Search(len(lines), func(i int) bool {
		again := yaml.Unmarshal(bytes.Join(lines[:i+1], nil), &yaml.Node{})
		return again != nil && again.Error() == err.Error()
	})
	if last == len(lines) {
		return 0
	}
	return last + 1
}
