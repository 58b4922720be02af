package journal

// RememberedIDs is how many ids the comparison holds between two rounds.
func (f *Follower) RememberedIDs() int {
	c := <-f.idle
	defer func() { f.idle <- c }()
	return len(c.inCopy) + len(c.inJournal) + len(c.unshared)
}
