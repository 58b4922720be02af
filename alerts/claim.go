package alerts

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/rules"
)

const (
	// claimTimeout is how long a post waits for the Claims. Past that it goes regardless.
	claimTimeout = 3 * time.Second
	// claimLease is how long the others leave a post to a replica that may have died. It outlasts a request and its record.
	claimLease = 2 * requestTimeout
	// claimRetry is how often they look whether it has posted.
	claimRetry = 2 * time.Second
	// clockSkew is how far the clock of the Claims may be ahead of this process's.
	clockSkew = time.Minute
	// replicaLag is how much later than another replica this one may come to the same post.
	replicaLag = 15 * time.Minute
)

// Claims is a store of small values that all replicas share. It is safe for concurrent use.
type Claims interface {
	// Update locks the keys, which are sorted, whether or not they have values. It calls change with the store's own time
	// and the values that exist, and stores what the map then holds. All of that is one transaction, which may be tried
	// more than once. A value that has not changed for a day may be dropped.
	Update(ctx context.Context, keys []string, change func(now time.Time, values map[string][]byte)) error
}

// PostOnce is a Sender that leaves out the posts that a replica has made. If the Claims cannot be reached, it sends them:
// a duplicate is better than a loss. Pages pass through it untouched.
//
// Replicas cannot name a post alike, since each sees an incident begin at its own time and with its own numbers. So they
// record the last trigger and the last resolve of each dedup key, and each lets such a record stand in for one post of its own.
type PostOnce struct {
	Sender
	Claims Claims
	Log    *slog.Logger
}

type claimState uint8

const (
	// claimGranted means that the post is this process's to make.
	claimGranted claimState = iota
	// claimTaken means that a replica is making a post under the same dedup key.
	claimTaken
	// claimPosted means that the readers already know.
	claimPosted
)

// claim is what PostOnce needs to know of a post, and what it finds out. It belongs to the Sender until Done is called.
type claim struct {
	key string
	// age is how long ago the post was written, and after is its time in lastPosts.
	age      time.Duration
	after    time.Time
	told     *Backlog
	reminder bool

	state claimState
	// lease is zero unless the Claims have granted one.
	lease time.Time
	// post is the record of the post that was made, by whichever replica. It is nil if there is none.
	post *sharedPost
}

// sharedPosts is the value of one dedup key at one address.
type sharedPosts struct {
	Trigger     *sharedPost `json:"trigger,omitempty"`
	Resolve     *sharedPost `json:"resolve,omitempty"`
	LeasedUntil time.Time   `json:"leased_until,omitzero"`
}

type sharedPost struct {
	Time     time.Time      `json:"time"`
	Severity rules.Severity `json:"severity"`
	Told     *Backlog       `json:"told,omitempty"`
}

func (p *Pager) newClaim(now time.Time, d Delivery) *claim {
	// The hash keeps the address, which is a secret, out of the shared store.
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(string(d.Route.Key)+"\n"+d.DedupKey)))
	return &claim{
		key: key, age: max(0, now.Sub(d.Content().Time)), after: p.lastPosts.times[key],
		told: d.incident.Told, reminder: d.Page != nil && d.incident.Thread.Reminder,
	}
}

func (d Delivery) claimState() claimState {
	if d.claim == nil {
		return claimGranted
	}
	return d.claim.state
}

// notePost remembers that the readers have a post. If a replica made it, the incident goes on from what that post said.
func (p *Pager) notePost(now time.Time, d Delivery) {
	switch c := d.claim; {
	case c == nil || !p.config.SharesPosts:
	case c.post != nil:
		p.lastPosts.note(c.key, c.post.Time)
		if d.Page == d.incident.Trigger && c.post.Told != nil {
			d.incident.Told = c.post.Told
		}
	case !c.reminder: // The post was not recorded, so only this process's clock can say which records are older.
		p.lastPosts.note(c.key, latest(c.after, now.Add(clockSkew)))
	}
}

// Send implements Sender. Its outcome is that of the posts that it sent.
func (o PostOnce) Send(ctx context.Context, d Delivery) notify.Outcome {
	if d.claim == nil {
		return o.Sender.Send(ctx, d)
	}
	posts := d.all()
	unreachable := o.update(ctx, posts, (*sharedPosts).claim)
	if unreachable != nil {
		o.Log.Warn("A post could not be claimed, so a replica may make it too", "receiver", d.Route.Receiver, "err", unreachable)
		for _, post := range posts {
			post.claim.state, post.claim.post = claimGranted, nil
			if post.claim.reminder {
				post.claim.state = claimPosted
			}
		}
	}
	posts = slices.DeleteFunc(posts, func(post Delivery) bool { return post.claim.state != claimGranted })
	if len(posts) == 0 {
		return notify.Outcome{Result: notify.Accepted}
	}
	own := posts[0]
	own.others = posts[1:]
	outcome := o.Sender.Send(ctx, own)
	if unreachable == nil {
		// A process that is stopping records its post too, or its replica would make it again.
		err := o.update(context.WithoutCancel(ctx), posts, func(shared *sharedPosts, now time.Time, post Delivery) {
			shared.release(now, post, outcome.Result == notify.Accepted)
		})
		if err != nil {
			o.Log.Warn("A post could not be recorded, so a replica may make it too", "receiver", d.Route.Receiver, "err", err)
		}
	}
	return outcome
}

// update changes the shared value of each post. A value that cannot be decoded counts as none.
func (o PostOnce) update(ctx context.Context, posts []Delivery, change func(*sharedPosts, time.Time, Delivery)) error {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	keys := map[string]bool{}
	for _, post := range posts {
		keys[post.claim.key] = true
	}
	return o.Claims.Update(ctx, slices.Sorted(maps.Keys(keys)), func(now time.Time, values map[string][]byte) {
		for _, post := range posts {
			var shared sharedPosts
			if json.Unmarshal(values[post.claim.key], &shared) != nil {
				shared = sharedPosts{}
			}
			change(&shared, now, post)
			values[post.claim.key], _ = json.Marshal(shared) // It holds only text, whole numbers and readings of a clock.
		}
	})
}

func (s *sharedPosts) claim(now time.Time, d Delivery) {
	c := d.claim
	c.post = s.standIn(now, d)
	switch {
	case c.post != nil, c.reminder && !s.resolved():
		c.state = claimPosted
	case now.Before(s.LeasedUntil):
		c.state = claimTaken
	default:
		c.state, c.lease = claimGranted, now.Add(claimLease)
		s.LeasedUntil = c.lease
	}
}

// resolved reports whether the last that the readers have heard is a resolve.
func (s *sharedPosts) resolved() bool {
	return s.Resolve != nil && (s.Trigger == nil || s.Resolve.Time.After(s.Trigger.Time))
}

// standIn returns the recorded post that says what d would, or nil.
func (s *sharedPosts) standIn(now time.Time, d Delivery) *sharedPost {
	written, theirs := now.Add(-d.claim.age), s.Trigger
	if d.Page == nil {
		theirs = s.Resolve
	}
	switch {
	case theirs == nil || !theirs.Time.After(d.claim.after) || theirs.Time.Before(written.Add(-replicaLag)):
		return nil
	case d.Page == nil && !s.resolved() && s.Trigger.Time.Before(written):
		return nil // The readers have heard of a later incident, which is the one that has ended here.
	case d.Page == nil:
		return theirs
	case !theirs.Severity.AtLeast(d.Page.Severity):
		return nil
	case s.resolved() && s.Resolve.Time.Before(written):
		return nil // That incident was over before this one was seen.
	default:
		return theirs
	}
}

// release ends the lease, so that a replica can make at once a post that has failed here, and records one that has not.
func (s *sharedPosts) release(now time.Time, d Delivery, posted bool) {
	if s.LeasedUntil.Equal(d.claim.lease) {
		s.LeasedUntil = time.Time{}
	}
	if !posted {
		return
	}
	d.claim.post = &sharedPost{Time: now, Severity: d.Content().Severity}
	if d.Page == nil {
		s.Resolve = d.claim.post
	} else {
		d.claim.post.Told, s.Trigger = d.claim.told, d.claim.post
	}
}
