// Package config reads, checks and resolves the configuration file. It never connects to anything.
package config
