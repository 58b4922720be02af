package alerts

import (
	"context"
	"encoding/json"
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
// Replicas cannot agree on an id for a post, since each sees an incident begin at its own time and with its own numbers.
// So they record the last trigger and the last resolve of each dedup key. A replica skips a post of its own if it finds a
// recent record of the same action that it has not used before.
type PostOnce struct {
	Sender
	Claims Claims
	Log    *slog.Logger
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
	Reported *Backlog       `json:"reported,omitempty"`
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
	c.post = s.equivalent(now, d)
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

// equivalent returns the recorded post that says what d would, or nil.
func (s *sharedPosts) equivalent(now time.Time, d Delivery) *sharedPost {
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
		d.claim.post.Reported, s.Trigger = d.claim.reported, d.claim.post
	}
}
