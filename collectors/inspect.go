package collectors

import (
	"context"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"dlqwatch/internal/message"
)

// Inspector is a Source whose letters have no order, so that its letter lane cannot list them oldest first.
// The letters of a log are listed by the lane itself, against a ledger that asks for them in order.
type Inspector interface {
	// Inspect opens the book of one table after another, and adds its pending rows, oldest first, until ctx ends.
	// Each request has the plan's timeout, and the time that Add needs does not count.
	// An error is of the source as a whole. A source is either inspected or collected from, never both.
	Inspect(ctx context.Context, inspection Inspection) error
}

// Inspection is what is asked of an Inspector.
type Inspection struct {
	// Since allows older letters to be skipped, where that saves reading them. Some may be given all the same.
	Since time.Time
	// Payloads asks for whole payloads, where a store would otherwise leave them out.
	Payloads bool
	// Field is read from each letter beside those of the plan. It may be empty.
	Field message.Field
}

// Address is where a letter lies, for programs.
type Address []AddressPart

// AddressPart has the name that its kind of store gives it, which is a plain word.
type AddressPart struct {
	Name  string
	Value json.RawMessage
}

// RowPrefix is what comes before the id of a row in the wording of its position.
const RowPrefix = "id "

// RowAddress is the address of a table's row, whose position is only a hash of its id.
func RowAddress(id string) Address {
	value, _ := json.Marshal(id) // Any text can be encoded.
	return Address{{Name: "row", Value: value}}
}

// AddressOf is the address of a recorded letter. where is its own wording, if it has one.
func (w Wording) AddressOf(at Position, where string) Address {
	if id, isRow := strings.CutPrefix(where, RowPrefix); isRow {
		return RowAddress(id)
	}
	return w.Addresses()(at)
}

var namedPart = regexp.MustCompile(`(\w+) \{(partition|offset)\}`)

// Addresses returns a function that names each part of a position by the word before it in the wording.
func (w Wording) Addresses() func(Position) Address {
	parts := namedPart.FindAllStringSubmatch(string(w), -1)
	return func(at Position) Address {
		address := make(Address, len(parts))
		for i, part := range parts {
			value := at.Offset
			if part[2] == "partition" {
				value = uint64(at.Partition)
			}
			address[i] = AddressPart{part[1], strconv.AppendUint(nil, value, 10)}
		}
		return address
	}
}
