package jetstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"
)

// apiError is a refusal by the JetStream API.
type apiError struct {
	code        int64
	description string
}

func (e *apiError) Error() string {
	return fmt.Sprintf("%s (JetStream error %d)", e.description, e.code)
}

// The error codes that change what is reported.
const (
	codeUnavailable       = 10008
	codeConsumerNotFound  = 10014
	codeNoMessage         = 10037
	codeAccountNotEnabled = 10039
	codeStreamNotFound    = 10059
	codeNotEnabled        = 10076
)

func hasCode(err error, codes ...int64) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(codes, refusal.code)
}

var errMalformed = errors.New("the answer is not what the JetStream API sends: check `api_prefix`")

// fields waits for an answer and hands each of its top-level fields to take.
// The values share the answer's memory, so whoever keeps a string clones it.
func (c *call) fields(ctx context.Context, take func(name string, value gjson.Result)) error {
	msg, err := c.next(ctx)
	if err != nil {
		return err
	}
	return decodeAnswer(msg.Data, take)
}

// decodeAnswer picks fields with gjson. Filling structs with encoding/json doubles the CPU and the garbage of
// a poll (BenchmarkLag), and takes a cycle of the JetStream estate from 0.12 to 0.16 times the NATS exporter's CPU.
func decodeAnswer(data []byte, take func(name string, value gjson.Result)) error {
	// Nothing writes to a reply, and the replies are a third of what a poll allocates, which a copy would add again.
	answer := gjson.Parse(unsafe.String(unsafe.SliceData(data), len(data)))
	if !answer.IsObject() {
		return errMalformed
	}
	var err error
	eachField(answer, func(name string, value gjson.Result) {
		if name == "error" {
			err = &apiError{code: value.Get("err_code").Int(), description: value.Get("description").Str}
		} else {
			take(name, value)
		}
	})
	return err
}

// eachField walks an object once. Polls decode thousands, and need a tenth of their fields.
func eachField(object gjson.Result, take func(name string, value gjson.Result)) {
	object.ForEach(func(name, value gjson.Result) bool {
		take(name.Str, value)
		return true
	})
}

func timeOf(value gjson.Result) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, value.Str) // an absent time is the zero time
	return t
}

func durationOf(value gjson.Result) time.Duration { return time.Duration(value.Int()) }

func stringsOf(list gjson.Result) []string {
	var all []string
	for _, item := range list.Array() {
		all = append(all, item.Str)
	}
	return all
}
