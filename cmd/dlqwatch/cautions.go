package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"dlqwatch/internal/decode"
	"dlqwatch/internal/recovery"
)

func joinCautions(cautions []recovery.Caution, separator string) string {
	return strings.Join(decode.Words(cautions...), separator)
}

// cautionCounts says how many of the listed letters have each caution.
type cautionCounts map[recovery.Caution]int

func (c cautionCounts) add(cautions []recovery.Caution) {
	for _, caution := range cautions {
		c[caution]++
	}
}

// lines explains the cautions beneath a table.
func (c cautionCounts) lines() []string {
	return each(slices.Sorted(maps.Keys(c)), func(caution recovery.Caution) string {
		return fmt.Sprintf("  %d %s: %s", c[caution], caution, caution.Meaning())
	})
}
