// Package varint reads the compact encodings of the stored state, which are runs of varints and raw bytes.
package varint

import "encoding/binary"

// Reader takes values off the front of some bytes. Once it has been asked for more than there is, it is short and gives
// zero values, so a caller needs to check only at the end.
type Reader struct {
	rest  []byte
	short bool
}

// NewReader does not copy the data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Short reports whether the data has run out within a value, or has held a malformed one.
func (r *Reader) Short() bool { return r.short }

// Uint reads what binary.AppendUvarint wrote.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.short = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Int reads what binary.AppendVarint wrote, which keeps the sign in the lowest bit.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Bytes returns the next bytes without copying them, or nil if there are too few.
func (r *Reader) Bytes(size int) (data []byte) {
	if size < 0 || size > len(r.rest) {
		r.rest, r.short = nil, true
		return nil
	}
	data, r.rest = r.rest[:size], r.rest[size:]
	return data
}

// Fixed64 reads eight bytes, the lowest first.
func (r *Reader) Fixed64() uint64 {
	if data := r.Bytes(8); data != nil {
		return binary.LittleEndian.Uint64(data)
	}
	return 0
}

// Fixed32 reads four bytes, the lowest first.
func (r *Reader) Fixed32() uint32 {
	if data := r.Bytes(4); data != nil {
		return binary.LittleEndian.Uint32(data)
	}
	return 0
}
