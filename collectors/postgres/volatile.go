package postgres

import (
	"regexp"
	"slices"
	"strings"
)

// These stand in for a parser, and may only err towards a survey. PostgreSQL's own parser needs cgo or else
// WebAssembly, and then its first statement takes 3 s of CPU and 270 MiB (github.com/wasilibs/go-pgquery).
var (
	// relativeTime matches the literals that a cast turns into the present time.
	relativeTime = regexp.MustCompile(`\b(now|today|tomorrow|yesterday)\b`)
	// obscure matches what could hide where a literal starts and ends.
	obscure = regexp.MustCompile(`["$\\]|--|/\*`)
	literal = regexp.MustCompile(`'[^']*'`)
	// word takes along the bracket that makes it a call.
	word    = regexp.MustCompile(`[\pL_][\pL\w]*(\s*\()?`)
	keyword = regexp.MustCompile(`^(and|or|not|in|is|null|true|false|i?like|between|any|all|array|at|time|zone|text|coalesce|lower)(\s*\()?$`)
)

// changesOnlyByCommit reports whether only a commit can change which rows are letters, and whose. It errs on the side of no:
// what the user wrote may hold nothing but the table's columns, literals and operators.
func (l *layout) changesOnlyByCommit(spec *tableSpec) bool {
	written := slices.Concat([]SQL{spec.shape.Pending, spec.shape.ID, spec.shape.FailedAt}, l.conditions)
	sql := strings.ToLower(list(written...))
	if !l.hasSystemColumns || relativeTime.MatchString(sql) || obscure.MatchString(sql) {
		return false
	}
	return !slices.ContainsFunc(word.FindAllString(literal.ReplaceAllString(sql, " "), -1), func(name string) bool {
		return !keyword.MatchString(name) && !slices.Contains(l.columns, name)
	})
}
