package rules

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
)

// Threshold is a number, or a duration, which stands for its seconds.
type Threshold struct {
	Value      float64
	IsDuration bool
}

// UnmarshalText reads "500", "0.8" or "5m".
func (t *Threshold) UnmarshalText(text []byte) error {
	if n, err := strconv.ParseFloat(string(text), 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
		*t = Threshold{Value: n}
		return nil
	}
	d, err := model.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a threshold: write a number such as 500 or 0.8, or a duration such as 5m", text)
	}
	*t = Threshold{Value: time.Duration(d).Seconds(), IsDuration: true}
	return nil
}

func (t Threshold) String() string {
	if t.IsDuration {
		return model.Duration(math.Round(t.Value * float64(time.Second))).String()
	}
	return strconv.FormatFloat(t.Value, 'f', -1, 64)
}
