package config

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

// text returns a scalar with its variables expanded. It is never empty.
func (d *decoder) text(n *node) (string, bool) {
	switch {
	case n.kind == listNode:
		d.failf(n, "one value is wanted here, not a list: keep one, or quote a value that starts with `[`")
	case n.kind == mapNode:
		d.failf(n, "one value is wanted here, not keys: check the indentation, and quote a value that holds `: ` or starts with `{`")
		n.faulty = true
	case n.expanded == nil:
		n.expanded = new(d.expand(n))
	}
	if !n.faulty && strings.TrimSpace(*n.expanded) == "" {
		if n.text != "" && variable.MatchString(n.text) {
			d.failf(n, "the environment variable %s is empty: give it a value", variableName(variable.FindString(n.text)))
		}
		d.failf(n, "the value is empty: give one, in quotes if it starts with `#` or `&`, or remove the key")
	}
	if n.faulty {
		return "", false
	}
	return *n.expanded, true
}

func (d *decoder) expand(n *node) string {
	if !strings.Contains(n.text, "${") {
		return n.text
	}
	if shellForm.MatchString(n.text) {
		d.failf(n, "only ${NAME} is expanded, with no default: set the variable, or write the value here")
	}
	var unset []string
	text := variable.ReplaceAllStringFunc(n.text, func(reference string) string {
		value, ok := os.LookupEnv(variableName(reference))
		if !ok {
			unset = append(unset, variableName(reference))
		}
		if !d.spend(n, len(value)) {
			return ""
		}
		return value
	})
	if len(unset) > 0 && !d.syntaxOnly {
		d.failf(n, "the environment variable %s is not set: set it, or write the value here", strings.Join(unset, " is not set, and "))
	}
	n.faulty = n.faulty || len(unset) > 0
	return text
}

func variableName(reference string) string { return reference[len("${") : len(reference)-len("}")] }

// file returns the absolute path of a file that exists.
func (d *decoder) file(n *node, path string) (string, bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.dir, path)
	}
	if d.syntaxOnly {
		return path, false
	}
	// The path is not shown: a secret is easily pasted after its `_file` key.
	info, err := os.Stat(path)
	var cause *fs.PathError
	switch {
	case errors.As(err, &cause):
		d.failf(n, "cannot use the file (%v): check its path, which is relative to %s", cause.Err, d.dir)
	case err == nil && info.IsDir():
		d.failf(n, "this is a folder: name the file in it")
	}
	return path, !n.faulty
}

func (d *decoder) secret(n *node, k key) Secret {
	if k.twin {
		return d.secretFile(n)
	}
	if k.is("commas") {
		var parts []string
		for _, part := range d.splitAtCommas(n.items()) {
			parts = append(parts, *part.expanded)
		}
		if len(parts) > 0 {
			return NewSecret(strings.Join(parts, ","))
		}
	}
	// A variable that was filled from a file, like a block of YAML, ends in a newline.
	if text, ok := d.text(n); ok {
		return NewSecret(strings.TrimRight(text, "\r\n"))
	}
	return Secret{}
}

func (d *decoder) secretFile(n *node) Secret {
	text, ok := d.text(n)
	if !ok {
		return Secret{}
	}
	path, exists := d.file(n, strings.TrimSpace(text))
	if exists {
		if _, err := SecretFile(path).Read(); err != nil {
			d.failf(n, "%v", err)
		}
	}
	return SecretFile(path)
}

// checkSecret reports what is wrong with the value of a secret, wherever it is kept. The mistake must not quote it.
func (d *decoder) checkSecret(n *node, key string, secret Secret, mistake func(value string) string) {
	if secret.file != "" {
		key += fileSuffix
	}
	if value, err := secret.Read(); err == nil && value != "" {
		if problem := mistake(value); problem != "" {
			d.failf(n.at(key), "%s", problem)
		}
	}
}
