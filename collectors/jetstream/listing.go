package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

var (
	errLeaderless = errors.New("it has no leader, so its state is not known: check the servers that hold its replicas")
	errOffline    = errors.New("the server that holds it is down or did not answer")
)

// listing is every stream of an account, or every consumer of a stream.
type listing[T any] struct {
	found []T
	// offline names those that exist and could not be read. The server's all-zero stand-ins for them are not in found.
	offline []string
}

// lister says how to ask for one kind of listing and how to read its entries.
type lister[T any] struct {
	request request
	filter  string // streams only: a subject that they must capture
	field   string
	// decode returns an entry's name, and whether its state can be trusted.
	decode func(entry gjson.Result) (item T, name string, known bool)
}

func (l lister[T]) ask(s *session, offset int) *call {
	r := l.request
	r.body = fmt.Appendf(nil, `{"offset":%d}`, offset)
	if l.filter != "" {
		r.body = fmt.Appendf(nil, `{"offset":%d,"subject":%s}`, offset, gjson.AppendJSONString(nil, l.filter))
	}
	return s.send(r)
}

// collect reads the first page from a call of ask, and then all the others at once.
func (l lister[T]) collect(ctx context.Context, first *call) (listing[T], error) {
	var all listing[T]
	var names []string
	total, limit, err := l.page(ctx, first, &all, &names)
	if err == nil && limit > 0 && total > limit {
		// Pages advance by the limit: one that lacks an offline entry is short, and is not the last.
		pipeline((total-1)/limit, listWindow,
			func(i int) *call { return l.ask(first.session, (i+1)*limit) },
			func(_ int, c *call) {
				_, _, pageErr := l.page(ctx, c, &all, &names)
				err = cmp.Or(err, pageErr)
			})
	}
	if err != nil {
		return listing[T]{}, err
	}
	if len(all.offline) > 0 || total > limit {
		all.dropUntrusted(names)
	}
	return all, nil
}

// listWindow keeps the answers in flight, of up to 256 entries each, well under a server's limit for a slow client.
const listWindow = 32

// maxListed bounds what a server's total can make us ask for.
const maxListed = 10_000_000

func (l lister[T]) page(ctx context.Context, c *call, all *listing[T], names *[]string) (total, limit int, err error) {
	var listed bool
	err = c.fields(ctx, func(field string, value gjson.Result) {
		switch field {
		case "total":
			total, listed = int(min(value.Int(), maxListed)), true
		case "limit":
			limit = int(value.Int())
		case "missing":
			for _, name := range stringsOf(value) {
				all.offline = append(all.offline, strings.Clone(name))
			}
		case l.field:
			eachField(value, func(_ string, entry gjson.Result) {
				switch item, name, known := l.decode(entry); {
				case name == "":
				case known:
					all.found, *names = append(all.found, item), append(*names, name)
				default:
					all.offline = append(all.offline, name)
				}
			})
		}
	})
	if err == nil && !listed {
		err = errMalformed
	}
	return total, limit, err
}

// dropUntrusted removes stand-ins, and the repeats of entries that moved from one page to the next.
func (l *listing[T]) dropUntrusted(names []string) {
	slices.Sort(l.offline)
	l.offline = slices.Compact(l.offline)
	seen := make(map[string]bool, len(names))
	for _, name := range l.offline {
		seen[name] = true
	}
	kept := l.found[:0]
	for i, name := range names {
		if !seen[name] {
			seen[name] = true
			kept = append(kept, l.found[i])
		}
	}
	l.found = kept
}

func consumersOf(stream string) lister[*consumer] {
	return lister[*consumer]{
		request: request{endpoint: consumerList, stream: stream},
		field:   "consumers",
		decode: func(entry gjson.Result) (*consumer, string, bool) {
			c := &consumer{filters: everySubject}
			eachField(entry, c.take)
			return c, c.name, !c.leaderless
		},
	}
}

// listStreams returns the streams that capture a subject, or all of them when it is empty.
func (s *session) listStreams(ctx context.Context, subject string) (listing[*stream], error) {
	l := lister[*stream]{
		request: request{endpoint: streamList},
		filter:  subject,
		field:   "streams",
		decode: func(entry gjson.Result) (*stream, string, bool) {
			found := &stream{now: time.Now()}
			eachField(entry, found.take)
			return found, found.name, !found.leaderless
		},
	}
	return l.collect(ctx, l.ask(s, 0))
}
