// Package fault keeps a panic within the work that raised it: one message that a collector cannot cope with
// must not end the paging for all others.
package fault

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// ErrPanic is the outcome of work that panicked. The cause may quote a message, so only the log has it.
var ErrPanic = errors.New("a fault in dlqwatch stopped the reading: please report it, with the stack from the log")

// Contain does some work. It logs a panic, and returns ErrPanic for it.
func Contain(log *slog.Logger, work func()) error {
	if raised := try(work); raised != nil {
		log.Error("A fault stopped the reading of a source; please report this", "panic", raised.cause, "stack", raised.stack)
		return ErrPanic
	}
	return nil
}

// Catch is Contain for work that has an error of its own.
func Catch(log *slog.Logger, work func() error) (err error) {
	if panicked := Contain(log, func() { err = work() }); panicked != nil {
		return panicked
	}
	return err
}

// Group is goroutines whose panic is raised again in the one that waits for them, where it can be contained.
type Group struct {
	running sync.WaitGroup
	raised  atomic.Pointer[caught]
}

// Go starts some work.
func (g *Group) Go(work func()) {
	g.running.Go(func() { g.raised.CompareAndSwap(nil, try(work)) })
}

// Wait returns when all the work has ended, or then panics if any did.
func (g *Group) Wait() {
	g.running.Wait()
	if raised := g.raised.Load(); raised != nil {
		panic(raised)
	}
}

// caught is a panic, with the stack on which it was first raised.
type caught struct{ cause, stack string }

func (c *caught) Error() string { return c.cause + "\n" + c.stack }

func try(work func()) (raised *caught) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *caught:
			raised = cause
		default:
			raised = &caught{fmt.Sprint(cause), string(debug.Stack())}
		}
	}()
	work()
	return nil
}
