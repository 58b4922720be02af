package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/time/rate"

	"dlqwatch/internal/decode"
)

const (
	// refusalDelay is the least time in which a wrong password is answered. It also hides whether the user exists.
	refusalDelay = 500 * time.Millisecond
	// guessInterval is the least time between two guesses from one network at one user, however many connections make them.
	guessInterval = 50 * time.Millisecond
	// longestWait is how long an attempt waits behind others.
	longestWait = 20 * time.Second
	// mostRemembered bounds the logins that skip the queue.
	mostRemembered = 4096
)

var errBusy = &Refusal{http.StatusTooManyRequests, "too many passwords are being tried: try again in a moment"}

// attempt is what a caller gave, and from where.
type attempt struct {
	peer           netip.Addr
	name, password string
}

// digest stands for an attempt together with the secret that it was compared with, so a changed secret is checked anew.
type digest [sha256.Size]byte

// queueKey is what attempts wait behind each other by. Names that are not those of a user share the empty name.
type queueKey struct {
	network netip.Prefix
	name    string
}

// queue lets the attempts of one key be checked one at a time, in the order in which they came.
type queue struct {
	turn chan struct{}
	// members counts the attempts that wait or have the turn. The checker's mutex guards it.
	members int
	// lastWrong lets a script that repeats an outdated password hold up nobody. The turn guards it.
	lastWrong digest
}

// passwordChecker slows guessing down without ever locking an account. Guesses hold up only the first login
// of the same user from the same network, and bcrypt gets at most half of one processor.
type passwordChecker struct {
	log      *slog.Logger
	logWrong rate.Sometimes
	hashing  chan struct{}

	mu         sync.Mutex
	queues     map[queueKey]*queue
	remembered map[digest]bool
}

func newPasswordChecker(log *slog.Logger) *passwordChecker {
	return &passwordChecker{
		log: log, logWrong: rate.Sometimes{Interval: time.Minute}, hashing: make(chan struct{}, 1),
		queues: map[queueKey]*queue{}, remembered: map[digest]bool{},
	}
}

// check returns nil if the attempt has the user's password. An unknown user is the zero value.
func (c *passwordChecker) check(ctx context.Context, a attempt, user User) error {
	began := time.Now()
	waiting, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	right, err := c.compareInTurn(waiting, a, user)
	if right {
		return nil
	}
	if err != nil {
		return errBusy
	}
	// The name is left out, because people type their password into the wrong field.
	c.logWrong.Do(func() { c.log.Warn("A login was refused; this is logged once a minute at most", "peer", a.peer) })
	select {
	case <-time.After(refusalDelay - time.Since(began)):
	case <-ctx.Done():
	}
	return errWrongLogin
}

// compareInTurn returns an error only if ctx ended first.
func (c *passwordChecker) compareInTurn(ctx context.Context, a attempt, user User) (right bool, err error) {
	plain, hash := c.read(a.name, user.Password), c.read(a.name, user.PasswordHash)
	key := queueKey{network: networkOf(a.peer)}
	if user.HasPassword() {
		key.name = a.name
	}
	id := digest(sha256.Sum256(fmt.Appendf(nil, "%s %q %q %q %q", key.network, a.name, a.password, plain, hash)))
	if c.remembers(id) {
		return true, nil
	}

	q := c.join(key)
	defer c.leave(key, q)
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	switch {
	case id == q.lastWrong:
		return false, nil
	case c.remembers(id):
		return true, nil
	case hash != "":
		if right, err = c.matchesHash(ctx, hash, a.password); err != nil {
			return false, err
		}
	case plain != "":
		wanted, given := sha256.Sum256([]byte(plain)), sha256.Sum256([]byte(a.password))
		right = subtle.ConstantTimeCompare(wanted[:], given[:]) == 1
	}
	if right {
		c.remember(id)
	} else {
		q.lastWrong = id
		time.Sleep(guessInterval) // A caller who hangs up must not shorten this.
	}
	return right, nil
}

// read returns nothing for a secret that is unset or cannot be read, and no password matches that.
func (c *passwordChecker) read(name string, secret decode.Secret) string {
	text, err := secret.Read()
	if err != nil {
		c.logWrong.Do(func() { c.log.Error("A user cannot log in", "user", name, "err", err) })
	}
	return text
}

// matchesHash runs one comparison at a time, and lets the next start only after a rest as long as this one took.
func (c *passwordChecker) matchesHash(ctx context.Context, hash, password string) (bool, error) {
	select {
	case c.hashing <- struct{}{}:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	began := time.Now()
	err := bcrypt.CompareHashAndPassword([]byte(hash), []byte(password))
	time.AfterFunc(time.Since(began), func() { <-c.hashing })
	return err == nil, nil
}

// networkOf is an IPv4 address, or the /64 within which one IPv6 host can choose its address.
func networkOf(peer netip.Addr) netip.Prefix {
	network, _ := peer.Prefix(min(peer.BitLen(), 64)) // The length fits the address.
	return network
}

func (c *passwordChecker) join(key queueKey) *queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queues[key] == nil {
		c.queues[key] = &queue{turn: make(chan struct{}, 1)}
	}
	c.queues[key].members++
	return c.queues[key]
}

func (c *passwordChecker) leave(key queueKey, q *queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q.members--; q.members == 0 {
		delete(c.queues, key)
	}
}

func (c *passwordChecker) remembers(id digest) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remembered[id]
}

func (c *passwordChecker) remember(id digest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.remembered) >= mostRemembered {
		clear(c.remembered)
	}
	c.remembered[id] = true
}
