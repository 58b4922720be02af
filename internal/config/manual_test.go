package config_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"dlqwatch/internal/decode"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/testing/manual"
	"dlqwatch/internal/testing/servers"
)

//go:generate go test -run=TestTheManualFollowsTheKeys -write-manual

// The tables of keys are made from the doc comments of the fields that the keys are decoded onto. Such a comment is Markdown
// that starts with the field's name, and may end with a sentence "Default: VALUE.".
func TestTheManualFollowsTheKeys(t *testing.T) {
	manual.Check(t, "configuration.md", manual.Generators{
		"keys":   func(structs []string) string { return keysTable(t, structs) },
		"limits": func([]string) string { return limitsTable(t) },
	})
}

// keysTable lists the keys of structs that are named as FOLDER.TYPE, or as KEY=FOLDER.TYPE for one that stands under a key.
func keysTable(t *testing.T, structs []string) string {
	t.Helper()
	table := manual.NewTable("Key", "Default", "Meaning")
	for _, name := range structs {
		prefix := ""
		if parent, rest, nested := strings.Cut(name, "="); nested {
			prefix, name = parent+".", rest
		}
		for _, key := range documentedKeys(t, name) {
			names := []string{prefix + key.name}
			if key.secret {
				names = append(names, key.name+decode.FileSuffix)
			}
			table.Row(manual.Code(names...), key.fallback, key.meaning)
		}
	}
	return table.String()
}

func limitsTable(t *testing.T) string {
	t.Helper()
	defaults, ceilings := map[string]string{}, map[string]string{}
	for field, value := range reflect.ValueOf(limits.Default()).Fields() {
		defaults[field.Tag.Get("yaml")] = fmt.Sprint(value)
	}
	for _, ceiling := range limits.Default().Ceilings() {
		ceilings[ceiling.Key] = fmt.Sprint(ceiling.Most)
	}
	table := manual.NewTable("Key", "Default", "At most", "Meaning")
	for _, key := range documentedKeys(t, "internal/limits.Limits") {
		table.Row(manual.Code(key.name), defaults[key.name], ceilings[key.name], key.meaning)
	}
	return table.String()
}

type documentedKey struct {
	name     string
	secret   bool
	fallback string // the default, or "required"
	meaning  string
}

// documentedKeys reads a struct's own keys from its source. Those of an embedded struct are left out.
func documentedKeys(t *testing.T, structName string) (keys []documentedKey) {
	t.Helper()
	for _, field := range findStruct(t, structName).Fields.List {
		if field.Tag == nil {
			continue
		}
		tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
		key := documentedKey{name: tag.Get("yaml")}
		if key.name == "" {
			continue
		}
		comment, named := strings.CutPrefix(strings.Join(strings.Fields(field.Doc.Text()), " "), field.Names[0].Name+" ")
		if !named {
			t.Fatalf("%s.%s needs a doc comment that starts with its name, for the manual", structName, field.Names[0].Name)
		}
		comment, fallback, _ := strings.Cut(comment, " Default: ")
		for _, verb := range []string{"is ", "are ", "holds ", "says "} {
			comment = strings.TrimPrefix(comment, verb)
		}
		key.meaning, key.fallback = capitalised(strings.TrimSuffix(comment, ".")), strings.TrimSuffix(fallback, ".")
		if slices.Contains(strings.Split(tag.Get("config"), ","), "required") {
			key.fallback = "required"
		}
		if typ, imported := field.Type.(*ast.SelectorExpr); imported {
			key.secret = typ.Sel.Name == reflect.TypeFor[decode.Secret]().Name()
		}
		keys = append(keys, key)
	}
	return keys
}

// capitalised raises the first letter, also where the text starts with a link.
func capitalised(text string) string {
	end := len(text) - len(strings.TrimPrefix(text, "[")) + 1
	return strings.ToUpper(text[:end]) + text[end:]
}

func findStruct(t *testing.T, name string) *ast.StructType {
	t.Helper()
	folder, typeName, _ := strings.Cut(name, ".")
	for _, path := range glob(t, filepath.Join("..", "..", folder, "*.go")) {
		source := readFile(t, path)
		if !strings.Contains(string(source), "\ntype "+typeName+" struct") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ParseComments)
		servers.Check(t, err)
		for node := range ast.Preorder(file) {
			if spec, isType := node.(*ast.TypeSpec); isType && spec.Name.Name == typeName {
				return spec.Type.(*ast.StructType)
			}
		}
	}
	t.Fatalf("there is no struct %s", name)
	return nil
}
