// Package docs embeds the part of the manual that the exporter serves.
package docs

import _ "embed" // for Runbooks

// Runbooks is Markdown with one third-level heading for each rule and each Prometheus alert.
//
//go:embed reference/runbooks.md
var Runbooks string
