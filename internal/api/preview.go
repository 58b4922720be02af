package api

import (
	"encoding/base64"
	"encoding/json"
	"time"

	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

// maxShownBytes bounds the letters in a preview. It has room for about 15,000 rows of a table, 40,000 scattered
// letters of a log, or any number of consecutive ones.
const maxShownBytes = 256 << 10

// preview is what a dry run selected. The caller carries it to the request that settles, so that any replica can take
// that request. It needs no signature, because it can only narrow what the request selects.
type preview struct {
	// ID becomes that of the decision, so that a form which is sent twice decides once.
	ID    decision.ID `json:"id"`
	Count int64       `json:"count"`
	// Letters is nil if they are too many. Then Latest, the time of the last failure among them, keeps later ones out.
	Letters []decision.Letters `json:"letters"`
	Latest  time.Time          `json:"latest"`
}

func encodePreview(selected *ledger.Selected) string {
	shown, size := preview{ID: decision.NewID(), Count: selected.Count, Latest: selected.Latest}, 0
	for _, letters := range selected.Letters {
		size += len(letters.Runs)
	}
	if size <= maxShownBytes {
		shown.Letters = append([]decision.Letters{}, selected.Letters...)
	}
	text, _ := json.Marshal(shown) // It is plain data.
	return base64.RawURLEncoding.EncodeToString(text)
}

func decodePreview(token string) (*preview, error) {
	var shown preview
	text, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || len(text) > 2*maxShownBytes || json.Unmarshal(text, &shown) != nil || !decisionIDForm.MatchString(string(shown.ID)) {
		return nil, Invalid("shown must be what a dry run answered")
	}
	return &shown, nil
}
