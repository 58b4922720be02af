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
	// longestWait is how long an attempt waits behind others before it is refused.
	longestWait = 20 * time.Second
	// longestWaitIfRemembered is how long a password that has worked waits behind others before it is accepted anyway.
	// If it did not wait at all, a guesser could take any answer that is not quick for a refusal, and try the next at once.
	longestWaitIfRemembered = 3 * time.Second
	// mostRemembered bounds the logins that are known to be right.
	mostRemembered = 4096
)

var errBusy = &Refusal{http.StatusTooManyRequests, "too many passwords are being tried: try again in a moment"}

// attempt is what a caller gave, and from where.
type attempt struct {
	// peer is the other end of the connection. forwarded is the client that a proxy names, which the peer may have made up.
	peer, forwarded netip.Addr
	name, password  string
}

// digest stands for an attempt together with the secret that it was compared with, so a changed secret is checked anew.
type digest [sha256.Size]byte

// passwordChecker slows guessing down without ever locking an account.
//
// An attempt waits in two queues: behind the same client's attempts at the same user, and then behind one attempt of
// each other client of that peer. So the clients of a proxy take turns, and making up clients gains no tries.
type passwordChecker struct {
	log      *slog.Logger
	logWrong rate.Sometimes
	hashing  chan struct{}
	queues   queues

	mu         sync.Mutex
	remembered map[digest]bool
}

func newPasswordChecker(log *slog.Logger) *passwordChecker {
	return &passwordChecker{log: log, logWrong: rate.Sometimes{Interval: time.Minute}, hashing: make(chan struct{}, 1), remembered: map[digest]bool{}}
}

// check returns nil if the attempt has the user's password. An unknown user is the zero value.
// Its delays ignore ctx, because a caller who has closed one half of the connection can still time the answer.
func (c *passwordChecker) check(ctx context.Context, a attempt, user User) error {
	began := time.Now()
	plain, hash := c.read(a.name, user.Password), c.read(a.name, user.PasswordHash)
	client := queueKey{peer: networkOf(a.peer), client: networkOf(a.forwarded)}
	if user.HasPassword() {
		client.name = a.name
	}
	id := digest(sha256.Sum256(fmt.Appendf(nil, "%s %s %q %q %q %q", client.peer, client.client, a.name, a.password, plain, hash)))
	remembered, wait := c.remembers(id), longestWait
	if remembered {
		wait = longestWaitIfRemembered
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()

	right, err := c.compareInTurn(ctx, client, id, func() (bool, error) { return c.matches(ctx, a.password, plain, hash) })
	switch {
	case err != nil:
		time.Sleep(longestWaitIfRemembered - time.Since(began))
		if !remembered {
			return errBusy
		}
	case !right:
		// The name is left out, because people type their password into the wrong field.
		c.logWrong.Do(func() { c.log.Warn("A login was refused; this is logged once a minute at most", "peer", a.peer) })
		time.Sleep(refusalDelay - time.Since(began))
		return errWrongLogin
	}
	return nil
}

// compareInTurn returns an error only if ctx ended first.
func (c *passwordChecker) compareInTurn(ctx context.Context, client queueKey, id digest, compare func() (bool, error)) (right bool, err error) {
	own, err := c.queues.await(ctx, client)
	if err != nil {
		return false, err
	}
	defer own.done()
	if remembered := c.remembers(id); remembered || id == own.lastWrong {
		return remembered, nil
	}

	shared, err := c.queues.await(ctx, queueKey{peer: client.peer, name: client.name, allClients: true})
	if err == nil {
		defer shared.done()
		right, err = compare()
	}
	if right {
		c.remember(id)
		return true, nil
	}
	if err == nil {
		own.lastWrong = id
	}
	time.Sleep(guessInterval)
	return false, err
}

// matches compares a password with the user's hash or, if there is none, with their plain password.
func (c *passwordChecker) matches(ctx context.Context, password, plain, hash string) (bool, error) {
	if hash != "" {
		return c.matchesHash(ctx, hash, password)
	}
	wanted, given := sha256.Sum256([]byte(plain)), sha256.Sum256([]byte(password))
	return plain != "" && subtle.ConstantTimeCompare(wanted[:], given[:]) == 1, nil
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
// So bcrypt gets at most half of one processor.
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
