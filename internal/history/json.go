package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"dlqwatch/collectors"
)

// fixedKeys is a Letter without the methods below.
type fixedKeys Letter

// MarshalJSON puts the keys of the letter's address after its position, as `inspect` does. Each kind of store has its own.
func (l *Letter) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode((*fixedKeys)(l)); err != nil {
		return nil, err
	}
	var address []byte
	for _, part := range l.Address {
		address = fmt.Appendf(address, ",%q:%s", part.Name, part.Value)
	}
	position := gjson.GetBytes(text.Bytes(), "position")
	return slices.Insert(text.Bytes(), position.Index+len(position.Raw), address...), nil
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (l *Letter) UnmarshalJSON(text []byte) error {
	*l = Letter{}
	if err := json.Unmarshal(text, (*fixedKeys)(l)); err != nil {
		return err
	}
	pastPosition := false
	for name, value := range gjson.ParseBytes(text).ForEach {
		if name.Str == "time" || name.Str == "key" { // One of these follows the address.
			break
		}
		if pastPosition {
			l.Address = append(l.Address, collectors.AddressPart{Name: name.Str, Value: json.RawMessage(value.Raw)})
		}
		pastPosition = pastPosition || name.Str == "position"
	}
	return nil
}
