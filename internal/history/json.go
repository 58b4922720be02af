package history

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"

	"dlqwatch/collectors"
)

// fixedKeys is a Letter without the methods below.
type fixedKeys Letter

// MarshalJSON includes the letter's address.
func (l *Letter) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode((*fixedKeys)(l)); err != nil {
		return nil, err
	}
	return l.WithAddress(text.Bytes()), nil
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
