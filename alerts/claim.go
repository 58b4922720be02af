package alerts

import (
	"crypto/sha256"
	"fmt"
	"time"
)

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
	reported *Backlog
	reminder bool

	state claimState
	// lease is zero unless the Claims have granted one.
	lease time.Time
	// post is the record of the post that was made, by whichever replica. It is nil if there is none.
	post *sharedPost
}

func (p *Pager) newClaim(now time.Time, d Delivery) *claim {
	// The hash keeps the address, which is a secret, out of the shared store.
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(string(d.Route.Key)+"\n"+d.DedupKey)))
	return &claim{
		key: key, age: max(0, now.Sub(d.Content().Time)), after: p.lastPosts.of(key),
		reported: d.incident.Reported, reminder: d.Page != nil && d.incident.Posts.Reminder,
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
		if d.Page == d.incident.Trigger && c.post.Reported != nil {
			d.incident.Reported = c.post.Reported
		}
	case !c.reminder: // The post was not recorded, so only this process's clock can say which records are older.
		p.lastPosts.note(c.key, latest(c.after, now.Add(clockSkew)))
	}
}
