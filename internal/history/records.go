package history

import (
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

// ByRecord returns the letters of those of the records that exist. It is one read, so it should be given a few thousand at most.
func ByRecord(from *store.History, ids []ledger.RecordID) (map[ledger.RecordID]*Letter, error) {
	records, err := from.Letters(ids)
	letters := make(map[ledger.RecordID]*Letter, len(records))
	for i := range records {
		letters[records[i].ID] = letterOf(&records[i], from.Books[records[i].Book])
	}
	return letters, err
}
