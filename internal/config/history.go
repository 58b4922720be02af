package config

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/alerts/notify"
)

// History says what is kept of dead letters, and for how long.
type History struct {
	// Retention is how long a record stays after its letter has ended. Each family has its own HistoryRetention.
	Retention time.Duration
	MaxSize   int64 // bytes
	Keys      HistoryKeys
}

// HistoryKeys says how business keys are recorded.
type HistoryKeys string

// The ways.
const (
	RecordPlainKeys  HistoryKeys = "plain"
	RecordHashedKeys HistoryKeys = "hash"
)

const (
	defaultHistoryRetention = 90 * 24 * time.Hour
	defaultHistoryMaxSize   = 512 << 20
)

type historySpec struct {
	// Retention is how long the record of a letter stays after the letter has ended.
	// Default: `90d`.
	Retention model.Duration `yaml:"retention"`
	// MaxSize is the size of `ledger.db`, from `256KiB` to `512GiB`. The records that ended first are purged to keep to it.
	// Default: `512MiB`.
	MaxSize byteSize `yaml:"max_size"`
	// Keys is `plain` to write business keys to the disk, or `hash` to write only their hashes.
	// Default: `plain`, or `hash` if a PagerDuty receiver hides keys.
	Keys HistoryKeys `yaml:"keys"`
}

// history needs the receivers: whoever keeps keys out of pages is unlikely to want them on a disk.
func (r *resolver) history() History {
	spec, keys := r.spec.History, RecordPlainKeys
	for _, receiver := range r.config.Receivers {
		if receiver.Kind.Pages() && receiver.PageKeys != notify.PlainKeys {
			keys = RecordHashedKeys
		}
	}
	return History{
		Retention: cmp.Or(time.Duration(spec.Retention), defaultHistoryRetention),
		MaxSize:   int64(cmp.Or(spec.MaxSize, defaultHistoryMaxSize)),
		Keys:      cmp.Or(spec.Keys, keys),
	}
}

func (f *familyResolver) historyRetention() time.Duration {
	retention := cmp.Or(time.Duration(f.spec.HistoryRetention), f.config.History.Retention)
	if f.spec.MaxRetention > 0 {
		return min(retention, time.Duration(f.spec.MaxRetention))
	}
	return retention
}

// byteSize is written as 512MiB or 2GB, or as Kubernetes writes it: 512Mi or 2G.
type byteSize int64

const (
	// The smallest size leaves room for the empty tables, which take about 100 KiB.
	minByteSize, maxByteSize = 256 << 10, 512 << 30
	byteSizeMistake          = "is not a size from 256KiB to 512GiB: write a number with a unit, such as 512MiB or 2GB"
)

var (
	byteSizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([kmg]i?)?b?$`)
	byteUnits    = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
)

func (s *byteSize) UnmarshalText(text []byte) error {
	if parts := byteSizeForm.FindStringSubmatch(strings.ToLower(string(text))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		if size := number * byteUnits[parts[2]]; size >= minByteSize && size <= maxByteSize {
			*s = byteSize(size)
			return nil
		}
	}
	return errors.New(byteSizeMistake)
}
