package decode

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	variable = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)
	// shellForm matches ${VAR:-default} and its kin, which would otherwise be taken for plain text.
	shellForm = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*:?[-?=][^}]*\}`)
)

// Text returns a scalar with its variables expanded. It is never empty.
func (d *Decoder) Text(n *Node) (string, bool) {
	switch {
	case n.Kind == List:
		d.Failf(n, "one value is wanted here, not a list: keep one, or quote a value that starts with `[`")
	case n.Kind == Map:
		d.Failf(n, "one value is wanted here, not keys: check the indentation, and quote a value that holds `: ` or starts with `{`")
		n.Faulty = true
	case n.expanded == nil:
		n.expanded = new(d.expand(n))
	}
	if !n.Faulty && strings.TrimSpace(*n.expanded) == "" {
		if n.Text != "" && variable.MatchString(n.Text) {
			d.Failf(n, "the environment variable %s is empty: give it a value", variableName(variable.FindString(n.Text)))
		}
		d.Failf(n, "the value is empty: give one, in quotes if it starts with `#` or `&`, or remove the key")
	}
	if n.Faulty {
		return "", false
	}
	return *n.expanded, true
}

func (d *Decoder) expand(n *Node) string {
	if !strings.Contains(n.Text, "${") {
		return n.Text
	}
	if shellForm.MatchString(n.Text) {
		d.Failf(n, "only ${NAME} is expanded, with no default: set the variable, or write the value here")
	}
	var unset []string
	text := variable.ReplaceAllStringFunc(n.Text, func(reference string) string {
		value, ok := os.LookupEnv(variableName(reference))
		if !ok {
			unset = append(unset, variableName(reference))
		}
		if !d.Spend(n, len(value)) {
			return ""
		}
		return value
	})
	if len(unset) > 0 && !d.SyntaxOnly {
		d.Failf(n, "the environment variable %s is not set: set it, or write the value here", strings.Join(unset, " is not set, and "))
	}
	n.Faulty = n.Faulty || len(unset) > 0
	return text
}

func variableName(reference string) string { return reference[len("${") : len(reference)-len("}")] }

// file returns the absolute path of a file that exists.
func (d *Decoder) file(n *Node, path string) (string, bool) {
	dir := d.fileOf(n).dir
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if d.SyntaxOnly {
		return path, false
	}
	// The path is not shown: a secret is easily pasted after its `_file` key.
	info, err := os.Stat(path)
	var cause *fs.PathError
	switch {
	case errors.As(err, &cause):
		d.Failf(n, "cannot use the file (%v): check its path, which is relative to %s", cause.Err, dir)
	case err == nil && info.IsDir():
		d.Failf(n, "this is a folder: name the file in it")
	}
	return path, !n.Faulty
}

func (d *Decoder) secret(n *Node, k key) Secret {
	if k.twin {
		return d.secretFile(n)
	}
	if k.is("commas") {
		var parts []string
		for _, part := range d.SplitAtCommas(n.Items()) {
			parts = append(parts, *part.expanded)
		}
		if len(parts) > 0 {
			return NewSecret(strings.Join(parts, ","))
		}
	}
	// A variable that was filled from a file, like a block of YAML, ends in a newline.
	if text, ok := d.Text(n); ok {
		return NewSecret(strings.TrimRight(text, "\r\n"))
	}
	return Secret{}
}

func (d *Decoder) secretFile(n *Node) Secret {
	text, ok := d.Text(n)
	if !ok {
		return Secret{}
	}
	path, exists := d.file(n, strings.TrimSpace(text))
	if exists {
		if _, err := SecretFile(path).Read(); err != nil {
			d.Failf(n, "%v", err)
		}
	}
	return SecretFile(path)
}
