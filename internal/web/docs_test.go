package web_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers"
)

func TestTheManualHasEveryJSONField(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/metrics.md")
	servers.Check(t, err)
	seen := map[reflect.Type]bool{reflect.TypeFor[time.Time](): true}
	var check func(object string, of reflect.Type)
	check = func(object string, of reflect.Type) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
			of = of.Elem()
		}
		if of.Kind() != reflect.Struct || seen[of] {
			return
		}
		seen[of] = true
		row := string(regexp.MustCompile(`(?m)^\| ` + object + ` \|.*`).Find(manual))
		for field := range of.Fields() {
			name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous || name == "-" {
				continue
			}
			if !strings.Contains(row, "`"+name+"`") || strings.Contains(row, "`"+name+"`?") != optional {
				t.Errorf("in docs/reference/metrics.md, the row %s lacks %s (optional: %t)", object, name, optional)
			}
			check(name, field.Type)
		}
	}
	check("top", reflect.TypeFor[snapshot.Snapshot]())
}
