package recovery

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/varint"
)

// A page is part of the state format. It starts with a byte that is 1 if some ending is under way, and a byte for the number
// of its letters less one. Then come the id and the sought key of each letter, as 8 bytes each, which can be searched
// without decoding. The rest is varints, in the order of encoder.letter. A text is its number among the page's texts,
// and is followed by its length and its bytes where it first occurs.
const (
	pageHeaderBytes  = 2
	fingerprintBytes = 8
)

func lettersIn(data []byte) int {
	if len(data) < pageHeaderBytes {
		return 0
	}
	return min(int(data[1])+1, (len(data)-pageHeaderBytes)/(2*fingerprintBytes))
}

func hasEndingUnderWay(data []byte) bool { return len(data) > 0 && data[0] == 1 }

// soughtIn returns the part of a stored page that has its ids and sought keys.
func soughtIn(data []byte) []byte {
	return data[min(len(data), pageHeaderBytes):][:2*lettersIn(data)*fingerprintBytes]
}

func fingerprintIn(data []byte) collectors.Fingerprint {
	return collectors.Fingerprint(binary.LittleEndian.Uint64(data))
}

// encodePage returns nil for no letters.
func encodePage(letters []*letter) []byte {
	if len(letters) == 0 {
		return nil
	}
	const usualLetterBytes = 32
	e := encoder{data: make([]byte, pageHeaderBytes, usualLetterBytes*(len(letters)+1)), texts: map[string]int{}}
	if e.data[1] = byte(len(letters) - 1); slices.ContainsFunc(letters, (*letter).isUnderWay) {
		e.data[0] = 1
	}
	for _, l := range letters {
		e.data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(e.data, uint64(l.event)), uint64(l.soughtKey()))
	}
	before := &letter{traits: &traits{}}
	for _, l := range letters {
		e.letter(l, before)
		before = l
	}
	return slices.Clone(e.data)
}

// The parts that a stored letter may have, as bits of one number. Its marks and its origin are in the bits above them.
const (
	ownTraits = 1 << iota
	hasEventAt
	hasProgress
	hasReplays
	failedAgain
	ownSuspects
	partBits   = iota
	originBits = 2
)

type encoder struct {
	data  []byte
	texts map[string]int
}

func (e *encoder) numbers(all ...int64) {
	for _, n := range all {
		e.data = binary.AppendVarint(e.data, n)
	}
}

func (e *encoder) text(text string) {
	number, known := e.texts[text]
	if known {
		e.numbers(int64(number))
		return
	}
	e.texts[text] = len(e.texts)
	e.numbers(int64(len(e.texts)-1), int64(len(text)))
	e.data = append(e.data, text...)
}

// bitsOf sets the first bit if the first condition holds, and so on.
func bitsOf(conditions ...bool) (set int64) {
	for i, holds := range conditions {
		if holds {
			set |= 1 << i
		}
	}
	return set
}

func (e *encoder) letter(l, before *letter) {
	parts := bitsOf(*l.traits != *before.traits, l.eventAt != 0, l.progress != nil, l.replays > 0, l.ending == collectors.ReplayFailed,
		l.suspected != before.suspected)
	e.numbers(parts|(int64(l.marks)<<originBits|int64(l.origin))<<partBits, int64(l.id-before.id), int64(l.failed-before.failed), int64(l.seen-before.seen))
	if l.has(superseded) {
		e.numbers(int64(l.key))
	}
	if parts&ownTraits != 0 {
		e.numbers(int64(l.book), bitsOf(l.isGroup), l.grace.Milliseconds())
		e.text(l.consumer)
		e.text(l.store)
	}
	if parts&ownSuspects != 0 {
		e.text(l.suspected)
	}
	if parts&hasEventAt != 0 {
		e.numbers(int64(l.failed - l.eventAt))
	}
	if parts&hasReplays != 0 {
		e.numbers(int64(l.replays))
	}
	if p := l.progress; p != nil {
		e.numbers(int64(p.successor.failed), int64(p.successor.seen), bitsOf(p.replay != nil), int64(len(p.retries)))
		e.text(p.passedBy)
		if p.replay != nil {
			e.sighting(p.replay, l.seen)
		}
		for i := range p.retries {
			e.sighting(&p.retries[i], l.seen)
		}
	}
}

func (e *encoder) sighting(s *sighting, base millis) {
	details := s.details()
	e.numbers(int64(s.stream.Number), int64(s.Partition), int64(s.Offset), s.Stamp-int64(base), int64(s.readAt-base), int64(s.absentAt-base),
		bitsOf(s.Repeat, s.History, details.Marked))
	e.text(details.Actor)
	e.text(details.Reason)
	e.text(strings.Join(details.Unreached, " ")) // The name of a consumer with filters has no space.
}

// decoder reads what an encoder wrote. The store has checked it against a checksum, so it only has to end without a panic otherwise.
type decoder struct {
	varint.Reader
	texts   []string
	streams func(number int) *stream
}

func (d *decoder) millis() millis { return millis(d.Int()) }

func (d *decoder) text() string {
	if number := d.Int(); 0 <= number && number < int64(len(d.texts)) {
		return d.texts[number]
	}
	text := string(d.Bytes(int(d.Int())))
	d.texts = append(d.texts, text)
	return text
}

func decodePage(p *page, streams func(int) *stream) []*letter {
	count := lettersIn(p.data)
	if count == 0 {
		return nil
	}
	d := decoder{Reader: varint.NewReader(p.data[pageHeaderBytes+2*count*fingerprintBytes:]), streams: streams}
	held, letters := make([]letter, count), make([]*letter, count)
	before := &letter{traits: &traits{}}
	for i := range held {
		l, sought := &held[i], p.data[pageHeaderBytes+2*i*fingerprintBytes:]
		l.page, l.event, l.key = p, fingerprintIn(sought), fingerprintIn(sought[fingerprintBytes:])
		d.letter(l, before)
		letters[i], before = l, l
	}
	return letters
}

func (d *decoder) letter(l, before *letter) {
	parts := d.Int()
	l.origin, l.marks = origin(parts>>partBits&(1<<originBits-1)), marks(parts>>(partBits+originBits))
	l.id, l.failed, l.seen = before.id+ledger.RecordID(d.Int()), before.failed+d.millis(), before.seen+d.millis()
	if l.has(superseded) {
		l.key = collectors.Fingerprint(d.Int())
	}
	if l.traits = before.traits; parts&ownTraits != 0 {
		l.traits = &traits{
			book: ledger.BookID(d.Int()), isGroup: d.Int() != 0, grace: time.Duration(d.Int()) * time.Millisecond, consumer: d.text(), store: d.text(),
		}
	}
	if l.suspected = before.suspected; parts&ownSuspects != 0 {
		l.suspected = d.text()
	}
	if parts&hasEventAt != 0 {
		l.eventAt = l.failed - d.millis()
	}
	if parts&hasReplays != 0 {
		l.replays = int(d.Int())
	}
	if parts&failedAgain != 0 {
		l.ending = collectors.ReplayFailed
	}
	if parts&hasProgress == 0 {
		return
	}
	l.progress = &progress{successor: successor{d.millis(), d.millis()}}
	hasReplay, retries := d.Int() != 0, d.Int()
	if l.progress.passedBy = d.text(); hasReplay {
		l.progress.replay = new(d.sighting(l.seen))
	}
	for ; retries > 0 && d.More(); retries-- {
		l.progress.retries = append(l.progress.retries, d.sighting(l.seen))
	}
}

func (d *decoder) sighting(base millis) (s sighting) {
	s.delivery = &delivery{stream: d.streams(int(d.Int()))}
	s.Partition, s.Offset, s.Stamp = int32(d.Int()), uint64(d.Int()), int64(base)+d.Int()
	s.readAt, s.absentAt = base+d.millis(), base+d.millis()
	flags := d.Int()
	s.Repeat, s.History = flags&1 != 0, flags&2 != 0
	s.Details = &collectors.MessageDetails{Marked: flags&4 != 0, Actor: d.text(), Reason: d.text(), Unreached: strings.Fields(d.text())}
	return s
}
