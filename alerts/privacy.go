package alerts

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

const (
	maxKeyBytes = 256

	maskedKey = "<key>"
	// leastMaskedKey is the shortest key that is looked for in other text. A shorter one is more likely a part of some number.
	leastMaskedKey = 4
)

// hashedKey matches a key that is already a hash, as those of a ledger with `keys: hash` are.
var hashedKey = regexp.MustCompile("^" + collectors.HashedKeyPrefix + "[0-9a-f]{16}$")

// shown is a business key as the receiver may see it.
func (w pageWriter) shown(key string) string {
	switch {
	case key == "" || w.keys == notify.NoKeys:
		return ""
	case w.keys == notify.HashedKeys && !hashedKey.MatchString(key):
		sum := sha256.Sum256([]byte(key))
		return collectors.HashedKeyPrefix + hex.EncodeToString(sum[:8])
	default:
		return message.Clean(key, maxKeyBytes)
	}
}

// withoutKeys takes the keys of the listed letters out of a text, if the receiver may not see them.
func (w pageWriter) withoutKeys(text string) string {
	for _, letter := range w.Letters {
		text = w.withoutKey(text, letter.Key)
	}
	return text
}

// withoutKey is for text that may hold a key too, such as a subject or a row's id.
func (w pageWriter) withoutKey(text, key string) string {
	if hidden := w.keys == notify.NoKeys || w.keys == notify.HashedKeys; hidden && len(key) >= leastMaskedKey {
		return strings.ReplaceAll(text, key, maskedKey)
	}
	return text
}

// leastRevealingFirst orders the ways of showing a key.
var leastRevealingFirst = []notify.PageKeys{notify.NoKeys, notify.HashedKeys, notify.PlainKeys}

// restricted returns a page that shows no more than a receiver's options allow, which is the page itself if it does not.
// The letters that it was written from may be gone, so a line that could hold too much is left out as a whole.
func restricted(page *notify.Page, to notify.Options) *notify.Page {
	hidesKeys := slices.Index(leastRevealingFirst, to.PageKeys) < slices.Index(leastRevealingFirst, cmp.Or(page.Keys, notify.PlainKeys))
	hidesErrors := page.Errors == notify.MaskedErrors && (hidesKeys || to.PageErrors != notify.MaskedErrors)
	if !hidesKeys && !hidesErrors {
		return page
	}
	safe := *page
	details := &safe.Details
	if hidesErrors {
		safe.Errors, details.Causes, details.NewCauses = notify.NoErrors, nil, nil
	}
	if hidesKeys {
		if len(details.BusinessKeys) > 0 {
			safe.Summary = summary(page.Instance, page.Component+": "+details.WhatHappened)
		}
		keys := lines(details.BusinessKeys, maxLetters, pageWriter{keys: to.PageKeys}.shown)
		details.BusinessKeys = slices.DeleteFunc(keys, func(key string) bool { return key == "" })
		safe.Keys, details.NewestLetters, details.Repeats = to.PageKeys, nil, nil
	}
	return &safe
}
