package message

import (
	"net/url"
	"slices"
	"strings"
	"unsafe"
)

// Read returns the first value that a selector finds. An empty value and a JSON null count as absent.
// The result may be a part of m: it is read-only, and whoever keeps it copies it.
func (f Field) Read(m *Message) ([]byte, bool) {
	for i := range f {
		if value := f[i].read(m); len(value) > 0 {
			return value, true
		}
	}
	return nil, false
}

// Finds reports whether the field has a value in m.
func (f Field) Finds(m *Message) bool {
	_, found := f.Read(m)
	return found
}

// Reads reports whether any selector looks in a place.
func (f Field) Reads(place Place) bool {
	return slices.ContainsFunc(f, func(s Selector) bool { return s.Place == place })
}

func (f Field) value(m *Message) []byte {
	value, _ := f.Read(m)
	return value
}

func (s *Selector) read(m *Message) []byte {
	value := s.whole(m)
	if s.Pattern == nil || len(value) == 0 {
		return value
	}
	if s.Pattern.NumSubexp() == 0 {
		return s.Pattern.Find(value)
	}
	match := s.Pattern.FindSubmatchIndex(value)
	if match == nil {
		return nil
	}
	// In `(a)|(b)` the first group may have taken no part in the match.
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return value[match[i]:match[i+1]]
		}
	}
	return value[match[0]:match[1]]
}

func (s *Selector) whole(m *Message) []byte {
	switch s.Place {
	case InHeader:
		if s.Escaped {
			return unescape(s.named(m.Headers))
		}
		return s.named(m.Headers)
	case InColumn:
		return s.named(m.Columns)
	case InJSON:
		return s.inPayload(m)
	case InKey:
		if s.Name == "" {
			return m.ShownKey()
		}
		return m.inKey(s.Name)
	case InSubject:
		return asBytes(m.Subject)
	case InRegistry:
		return m.schemaVersion()
	}
	return nil
}

// named prefers the exact spelling, but accepts another case: HTTP bridges and some clients change it.
func (s *Selector) named(all []Named) []byte {
	var otherCase []byte
	for i := range all {
		if !s.First {
			i = len(all) - 1 - i
		}
		switch name := all[i].Name; {
		case len(name) != len(s.Name):
		case name == s.Name:
			return all[i].Value
		case otherCase == nil && strings.EqualFold(name, s.Name):
			otherCase = all[i].Value
		}
	}
	return otherCase
}

func unescape(value []byte) []byte {
	if n := len(value); n >= 2 && value[0] == '"' && value[n-1] == '"' {
		value = value[1 : n-1]
	}
	if plain, err := url.PathUnescape(asString(value)); err == nil {
		return asBytes(plain)
	}
	return value
}

func (s *Selector) inPayload(m *Message) []byte {
	value := m.openValue(s.Schema, s.MaxBytes)
	if s.Structured && !value.isCloudEvent(m) {
		return nil
	}
	return value.find(m, s.Name)
}

// asString and asBytes spare a copy of each field of each live message. Neither side is written to.
// With copies, reading four fields from 1 KiB of JSON takes 8 allocations and six times the CPU, about 7 µs.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
