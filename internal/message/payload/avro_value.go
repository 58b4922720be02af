package payload

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/avro"
)

// logicalTypes has decode get the plain value of each logical type, in place of the decoder's own conversion.
func logicalTypes(decode func(any, *avro.SchemaNode) (any, error)) (options []avro.SchemaOpt) {
	for _, name := range []string{
		"date", "time-millis", "time-micros", "timestamp-millis", "timestamp-micros", "timestamp-nanos", "local-timestamp-millis",
		"local-timestamp-micros", "local-timestamp-nanos", "decimal", "big-decimal", "uuid", "duration",
	} {
		options = append(options, avro.CustomType{LogicalType: name, Decode: decode})
	}
	return options
}

// logicalValue turns the plain value of a logical type into the form in which people write it.
// Any other value stays as it is, also one whose type does not fit its logical type.
func logicalValue(value any, node *avro.SchemaNode) (any, error) {
	switch plain := value.(type) {
	case int32:
		switch node.LogicalType {
		case "date":
			return time.Unix(0, 0).UTC().AddDate(0, 0, int(plain)).Format(time.DateOnly), nil
		case "time-millis":
			return time.UnixMilli(int64(plain)).UTC().Format(timeOfDay), nil
		}
	case int64:
		if at, layout := timeOf(plain, node.LogicalType); layout != "" {
			return at.UTC().Format(layout), nil
		}
	case []byte:
		switch {
		case node.LogicalType == "decimal":
			return decimal(plain, node.Scale), nil
		case node.LogicalType == "big-decimal":
			return bigDecimal(plain), nil
		case node.LogicalType == "uuid" && node.Size == 16:
			return fmt.Sprintf("%x-%x-%x-%x-%x", plain[:4], plain[4:6], plain[6:8], plain[8:10], plain[10:]), nil
		case node.LogicalType == "duration" && node.Size == 12:
			return avro.DurationFromBytes(plain).String(), nil
		}
	}
	return value, nil
}

const (
	timeOfDay = "15:04:05.999999"
	localTime = "2006-01-02T15:04:05.999999999"
)

// timeOf returns no layout for a logical type that is not a time.
func timeOf(n int64, logicalType string) (_ time.Time, layout string) {
	switch logicalType {
	case "timestamp-millis":
		return time.UnixMilli(n), time.RFC3339Nano
	case "timestamp-micros":
		return time.UnixMicro(n), time.RFC3339Nano
	case "timestamp-nanos":
		return time.Unix(0, n), time.RFC3339Nano
	case "local-timestamp-millis":
		return time.UnixMilli(n), localTime
	case "local-timestamp-micros":
		return time.UnixMicro(n), localTime
	case "local-timestamp-nanos":
		return time.Unix(0, n), localTime
	case "time-micros":
		return time.UnixMicro(n), timeOfDay
	}
	return time.Time{}, ""
}

// decimal leaves a number of absurd length as bytes, because writing out its digits would take long.
func decimal(unscaled []byte, scale int) any {
	const maxDecimalBytes = 128
	if len(unscaled) > maxDecimalBytes || scale > maxDecimalScale || scale < -maxDecimalScale {
		return unscaled
	}
	return json.Number(avro.RatFromBytes(unscaled, scale).FloatString(max(0, scale)))
}

var bigDecimalSchema = avro.MustParse(`{"type":"record","name":"BigDecimal","fields":[{"name":"Unscaled","type":"bytes"},{"name":"Scale","type":"int"}]}`)

func bigDecimal(data []byte) any {
	var number struct {
		Unscaled []byte
		Scale    int
	}
	if decodeAll(bigDecimalSchema, data, &number) != nil {
		return data
	}
	return decimal(number.Unscaled, number.Scale)
}

func avroValue(value any) Value {
	switch value := value.(type) {
	case nil:
		return Value{}
	case string:
		return Value{Data: []byte(value)}
	case []byte:
		return Value{Data: base64.StdEncoding.AppendEncode(nil, value)}
	case int64:
		return Value{Data: strconv.AppendInt(nil, value, 10)}
	}
	return Value{Data: appendJSON(nil, value), IsJSON: true}
}

// appendJSON writes a decoded value. Bytes become base64, as in the JSON of Protobuf, and members are sorted by name.
func appendJSON(out []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(out, "null"...)
	case string:
		return gjson.AppendJSONString(out, value)
	case []byte:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), value), '"')
	case float32:
		return appendFloat(out, float64(value), value)
	case float64:
		return appendFloat(out, value, value)
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		for i, name := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(gjson.AppendJSONString(out, name), ':'), value[name])
		}
		return append(out, '}')
	default: // a boolean, a whole number or a decimal
		return fmt.Append(out, value)
	}
}

// appendFloat writes the values that JSON has no number for as the strings that Avro and Protobuf both use.
func appendFloat(out []byte, wide float64, exact any) []byte {
	switch {
	case math.IsNaN(wide):
		return append(out, `"NaN"`...)
	case math.IsInf(wide, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(wide, -1):
		return append(out, `"-Infinity"`...)
	}
	text, _ := json.Marshal(exact) // It fails only for the values above.
	return append(out, text...)
}
