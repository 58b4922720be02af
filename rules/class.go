package rules

import "github.com/prometheus/common/model"

// Class says what a family's stores must guarantee.
type Class string

// Domain is the class of a family that names none.
const Domain Class = "domain"

// Classes lists the event classes.
func Classes() []Class {
	var names []Class
	for _, class := range common().Classes {
		names = append(names, Class(class.Name))
	}
	return names
}

// Guarantee is what the class asks for. A class that does not exist asks for nothing.
func (c Class) Guarantee() Guarantee {
	for _, class := range common().Classes {
		if Class(class.Name) == c {
			return class.Guarantee
		}
	}
	return Guarantee{}
}

// UnmarshalText accepts a class in any case.
func (c *Class) UnmarshalText(text []byte) error { return choose(c, text, "an event class", Classes()) }

// Guarantee is what an event class asks of a family's stores.
type Guarantee struct {
	Retries string `yaml:"retries"` // in words
	// MaxRetries is 0 where there is no bound.
	MaxRetries     int            `yaml:"max_retries"`
	GrowingBackoff bool           `yaml:"growing_backoff"`
	Retention      model.Duration `yaml:"retention"` // the least that a DLQ keeps letters
	Immutable      bool           `yaml:"immutable"`
}
