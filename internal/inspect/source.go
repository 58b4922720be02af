package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/message"
)

// sourceReader takes the findings of one source's listing. It implements ledger.Reader.
type sourceReader struct {
	*listing
	source config.Source
	// fields has Request.Field as each entry reads it.
	fields map[*collectors.DLQWatch]message.Field
	// stop ends the requests of an Inspector.
	stop context.CancelFunc
}

// read lists the letters of one source. An error is of the source as a whole.
func (l *listing) read(ctx context.Context, settings config.Source, plan collectors.Plan) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reader := sourceReader{listing: l, source: settings, fields: map[*collectors.DLQWatch]message.Field{}, stop: stop}
	options := ledger.Options{Storage: l.State, Kind: settings.Kind.Name, Sources: slices.Collect(maps.Keys(l.config.Sources))}
	books := ledger.NewListing(plan, options, l.Filter.Since, reader)
	defer books.Finish()
	plan.Ledger = books
	source, err := settings.Open(plan)
	if err != nil {
		return err
	}
	defer source.Close()
	if tables, unordered := source.(collectors.Inspector); unordered {
		inspection := collectors.Inspection{Since: l.Filter.Since, Payloads: l.Payloads}
		if l.Field != nil {
			inspection.Field = l.Field.In(l.config, plan.Source, &plan.DLQs[0])
		}
		return tables.Inspect(ctx, inspection)
	}
	lane, from := source.Collectors()[collectors.LetterLane], l.State.Checkpoint(settings, collectors.LetterLane)
	for more := lane != nil; more && ctx.Err() == nil; {
		step, cancel := context.WithTimeout(ctx, plan.Timeout)
		reading, next, err := lane.Collect(step, from)
		cancel()
		if more, from = books.Deliver(&reading), next; err != nil {
			return err
		}
	}
	return nil
}

func (r sourceReader) Take(listed *ledger.Listed) bool {
	letter := letterOf(r.source.Name, listed)
	note, _ := r.notes.Of(&listed.Record) // The state is in memory.
	letter.Cautions, letter.Replays = note.Cautions, note.Replays
	if r.Field != nil {
		if r.fields[listed.Watch] == nil {
			r.fields[listed.Watch] = r.Field.In(r.config, r.source.Name, listed.Watch)
		}
		value, _ := r.fields[listed.Watch].Read(listed.Message)
		letter.field = string(value)
	}
	if r.ended = !r.offer(letter); r.ended {
		r.stop()
	}
	if listed.Message.Undecided() {
		r.Trouble(collectors.Unreadable, "the schema registry could not be asked, so some letters lack their fields")
	}
	return !r.ended
}

func (r sourceReader) Advance(messages int) { r.Request.Advance(messages) }

func (r sourceReader) Trouble(kind collectors.ProblemKind, detail string) {
	list := &r.Notes
	if kind.Blinds() {
		list = &r.Unread
	}
	note(list, fmt.Sprintf("source %s: %s", r.source.Name, detail))
}
