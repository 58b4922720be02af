package postgres

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/postgres/format"
)

// tableSpec is one way of reading a table, with the entries that read it so. Each has a book of its own.
type tableSpec struct {
	name   string
	shape  Table // without what may differ between the entries
	format format.Format
	// claimants has the spec's own entries, and then the claims of the table's other specs.
	claimants []claimant
	// variant names the shape, and otherVariants those of the table's other specs.
	variant       string
	otherVariants []string
	// reportsUnassigned is whether this process reports the rows that no entry claims.
	reportsUnassigned bool
}

// tableSpecs groups the plan's entries, so that those with the same expressions share their queries.
func tableSpecs(plan collectors.Plan) ([]*tableSpec, error) {
	var specs []*tableSpec
	for _, watch := range plan.DLQs {
		if watch.Elsewhere && !plan.Unassigned {
			continue
		}
		shape := shapeOf(tableOf(&watch))
		variant, _ := json.Marshal(shape) // It holds only text and numbers.
		i := slices.IndexFunc(specs, func(s *tableSpec) bool { return s.name == watch.Store && s.variant == string(variant) })
		if i < 0 {
			known, ok := format.Named(shape.Format)
			if !ok {
				return nil, fmt.Errorf("%q is not a format of a table: use one of %v", shape.Format, format.Names())
			}
			i = len(specs)
			specs = append(specs, &tableSpec{name: watch.Store, shape: shape, format: known, variant: string(variant), reportsUnassigned: plan.Unassigned})
		}
		specs[i].claimants = append(specs[i].claimants, newClaimant(watch, specs[i]))
	}
	own := make([][]claimant, len(specs))
	for i, spec := range specs {
		own[i] = slices.Clone(spec.claimants)
	}
	for i, spec := range specs {
		for j, other := range specs {
			if i != j && other.name == spec.name {
				spec.otherVariants = append(spec.otherVariants, other.variant)
				spec.addClaimsOf(other, own[j], j < i)
			}
		}
	}
	return specs, nil
}

func shapeOf(table Table) Table {
	table.Where, table.MaxRetries, table.PageAfterRetries = "", nil, 0
	return table
}

func (s *tableSpec) pending() SQL { return cmp.Or(s.shape.Pending, s.format.Pending) }

// onlyLetters reports whether a row that is not pending must once have been.
func (s *tableSpec) onlyLetters() bool {
	return s.format.OnlyLetters && s.pending() == s.format.Pending
}

// retention is the age at which a row that is deleted counts as pruned, or 0 if none does.
func (s *tableSpec) retention() time.Duration {
	if s.shape.Retention != nil {
		return time.Duration(*s.shape.Retention)
	}
	return s.format.Retention
}

// store describes the spec to the ledger.
func (s *tableSpec) store() collectors.Store {
	store := collectors.Store{Name: s.name, Wording: "a row", Variant: s.variant, OtherVariants: s.otherVariants}
	for i, c := range s.claimants {
		c.watch.Options = claimOptions{tableOf(&c.watch), i, c.condition}
		store.Watches = append(store.Watches, c.watch)
	}
	return store
}

// enclosed makes an expression safe to combine, even one that ends in a comment.
func enclosed(expression SQL) SQL { return "(" + expression + "\n)" }
