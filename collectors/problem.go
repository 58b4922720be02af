package collectors

import "strings"

// Problem is something wrong with one resource, for as long as it holds.
type Problem struct {
	Family   Family
	Resource Resource
	Kind     ProblemKind
	// Detail says what was found and what to do. It is logged and shown, so it holds no payload,
	// business key or secret.
	Detail string
}

// Problem is one of a store that the entry covers.
func (w DLQWatch) Problem(store string, kind ProblemKind, detail string) Problem {
	return Problem{w.Family, DLQResource(w.Label(store)), kind, detail}
}

// Problem is one of a stream that the entry covers.
func (w StreamWatch) Problem(stream string, kind ProblemKind, detail string) Problem {
	return Problem{w.Family, StreamResource(w.Label(stream)), kind, detail}
}

// ConsumerProblem is one of a consumer on a stream that the entry covers.
func (w StreamWatch) ConsumerProblem(stream, consumer string, kind ProblemKind, detail string) Problem {
	return Problem{w.Family, ConsumerResource(w.Label(stream), consumer), kind, detail}
}

// Unanswered is the problem of a query that gave no number.
func (q Query) Unanswered(why error) Problem {
	return Problem{q.Family, SignalResource(q.Signal), Unreadable, why.Error()}
}

// Unanswered is the problem of a `done_when` that has failed. It does not blind: letters only stay pending.
func (q KeyQuery) Unanswered(why error) Problem {
	return Problem{q.Family, "query/done_when", QueryFailed, why.Error()}
}

// ProblemKind is the `problem` label.
type ProblemKind string

// The problems that all sources share. A source may declare more, which do not blind.
const (
	Missing       ProblemKind = "missing"
	Unreadable    ProblemKind = "unreadable"
	Uncommitted   ProblemKind = "uncommitted"
	AheadOfStream ProblemKind = "ahead_of_stream"
	Approximate   ProblemKind = "approximate"
	OverLimit     ProblemKind = "over_limit"
	// UpstreamDown means that a store copies another, and gets nothing from it.
	UpstreamDown ProblemKind = "upstream_down"
	// OriginalsUnreadable means that letters only point to the messages that failed, and those cannot be fetched.
	OriginalsUnreadable ProblemKind = "originals_unreadable"
	// StoreDeleted takes the place of Missing for an adopted store, which nobody expects to stay.
	StoreDeleted ProblemKind = "deleted"
	// QueryFailed means that `done_when` gave no answer.
	QueryFailed ProblemKind = "query_failed"
	// FieldMissing means that a configured field of the envelope is in none of the recent messages.
	FieldMissing ProblemKind = "field_missing"
)

// Blinds reports whether the problem leaves a part of its family unread.
func (k ProblemKind) Blinds() bool {
	return k == Missing || k == Unreadable || k == OverLimit || k == UpstreamDown
}

// Resource is the `resource` label.
type Resource string

// DLQResource names a DLQ by its label.
func DLQResource(name string) Resource { return Resource("dlq/" + name) }

// StreamResource names a stream by its label. A problem of a stream is one of all its consumers.
func StreamResource(name string) Resource { return Resource("stream/" + name) }

// ConsumerResource names a consumer of a stream.
func ConsumerResource(stream, name string) Resource {
	return Resource("consumer/" + stream + "/" + name)
}

// SignalResource names a signal.
func SignalResource(name SignalName) Resource { return Resource("signal/" + name) }

// SourceResource names a source as a whole.
func SourceResource(name SourceName) Resource { return Resource("source/" + name) }

// Name is the resource without its kind.
func (r Resource) Name() string {
	_, name, _ := strings.Cut(string(r), "/")
	return name
}
