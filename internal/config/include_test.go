package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
)

const (
	includesTeams = threeSources + "include: [teams/*.yml]\n" // on line 9
	carsFamily    = "families:\n  cars: {receiver: oncall, dlqs: [{source: events, stream: CARS}]}\n"
	carsTeam      = `
receivers:
  cars-oncall: {pagerduty: {routing_key_file: cars.secret}}
families:
  cars: {receiver: cars-oncall, dlqs: [{source: events, stream: CARS}]}
silences: [{family: cars, until: 2021-01-01T00:00:00Z}]
`
)

// files maps paths to their texts.
type files = map[string]string

// inFolderWith makes a folder with the files the current one, so that messages have short paths.
func inFolderWith(t *testing.T, all files) {
	t.Helper()
	t.Setenv("PAGERDUTY_KEY", routingKey)
	dir := filepath.Join(t.TempDir(), "[prod]") // The folder's own name is no pattern.
	for path, text := range all {
		servers.Check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o700))
		writeFile(t, filepath.Join(dir, path), text)
	}
	t.Chdir(dir)
}

func TestIncludedFilesMakeOneConfiguration(t *testing.T) {
	inFolderWith(t, files{
		"dlqwatch.yml":      threeSources + "include: [teams/*.yml, '*.yml', teams/cars.yml]\ndefaults: {owner: platform}\nsilences: [{family: trips, until: 2021-01-01T00:00:00Z}]",
		"teams/cars.yml":    carsTeam,
		"teams/cars.secret": routingKey,
		"teams/trips.yml":   "\uFEFFfamilies:\r\n  trips: {receiver: cars-oncall, dlqs: [{source: events, stream: TRIPS}]}\r\n",
		"teams/.#cars.yml":  "an editor's lock",
		"teams/old.yml/a":   "a folder",
	})
	path, err := filepath.Abs("dlqwatch.yml")
	servers.Check(t, err)
	t.Chdir("/")
	c, err := config.Load(path, sources.Kinds())
	servers.Check(t, err)
	equal(t, "warnings", len(c.Warnings), 0)
	equal(t, "families", familyNames(c.Families), []collectors.Family{"cars", "trips", "unassigned"})
	equal(t, "the owner from `defaults`", c.Family("trips").Owner, "platform")
	equal(t, "silences", len(c.Silences), 2)
	teams := filepath.Join(filepath.Dir(path), "teams")
	equal(t, "where each is from", []string{c.Family("cars").IncludedFrom, c.Family("unassigned").IncludedFrom}, []string{teams + "/cars.yml", ""})
}

func TestMistakesInIncludedFiles(t *testing.T) {
	familiesOf := func(team string, n int) string { return "families:\n" + numbered(n, "  "+team+"%[1]d: {}\n") }
	tooMany := files{}
	for i := range 2001 {
		tooMany[fmt.Sprintf("teams/%d.yml", i)] = ""
	}
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"the same mistake in two files": {
			files{"teams/a.yml": "\nfamilies: {a: {ownr: x}}", "teams/b.yml": "\nfamilies: {b: {ownr: x}}"},
			"teams/a.yml: line 2: families.a: unknown key `ownr`: did you mean `owner`?\nteams/b.yml: line 2: families.b: unknown key `ownr`: did you mean `owner`?",
		},
		"a top-level key": {files{"teams/a.yml": "famlies: {}", "teams/b.yml": carsFamily}, "teams/a.yml: line 1: unknown key `famlies`: did you mean `families`?"},
		"a key of the main file": {
			files{"teams/a.yml": carsFamily + "defaults: {owner: x}"},
			"teams/a.yml: line 3: defaults: only the main file takes this key, and an included one has families, receivers, silences: remove `defaults`",
		},
		"a family twice": {
			files{"teams/a.yml": "\n" + carsFamily, "teams/b.yml": carsFamily},
			"teams/b.yml: line 2: families.cars: this name is already defined in teams/a.yml, line 3: remove one of the two, or rename it",
		},
		"a receiver of the main file": {
			files{"teams/a.yml": `receivers: {oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}}`},
			"teams/a.yml: line 1: receivers.oncall: this name is already defined in dlqwatch.yml, line 7: remove one of the two, or rename it",
		},
		"broken YAML, which may hide what another file names": {
			files{"teams/a.yml": "families:\n\tcars: {}", "teams/b.yml": "silences: [{family: cars, until: 2021-01-01T00:00:00Z}]"},
			"teams/a.yml: line 2: not valid YAML (found character that cannot start any token): indent with spaces and not tabs, and quote a value that starts with @, % or `",
		},
		"a folder": {
			files{"dlqwatch.yml": threeSources + "include: teams", "teams/a.yml": carsFamily},
			"dlqwatch.yml: line 9: include: teams is a folder: add /*.yml to include the files in it",
		},
		"any depth": {
			files{"dlqwatch.yml": threeSources + "include: teams/**/*.yml"},
			"dlqwatch.yml: line 9: include: `**` is not supported: write one pattern for each depth, such as teams/*.yml and teams/*/*.yml",
		},
		"an open bracket": {
			files{"dlqwatch.yml": threeSources + "include: teams/[a.yml", "teams/a.yml": ""},
			"dlqwatch.yml: line 9: include: this is not a pattern of files: close each `[` with `]`",
		},
		"too many bytes together": {
			files{"teams/a.yml": "#" + strings.Repeat("a", 1<<20), "teams/b.yml": "#" + strings.Repeat("a", 1<<20), "teams/c.yml": "["},
			"teams/b.yml: the configuration, in all its files together, is larger than the limit of 2 MiB: split it between several processes",
		},
		"too many values together": {
			files{"teams/a.yml": manyValues, "teams/b.yml": manyValues},
			"teams/b.yml: line 1: with its aliases, variables and `defaults` written out, the configuration, in all its files together, is past the limit of 300000 values or 16 MiB: repeat less",
		},
		"too many families together": {
			files{"teams/a.yml": familiesOf("a", 1000), "teams/b.yml": familiesOf("b", 1001)},
			"teams/b.yml: line 1: families: all files together have more than 2000 families: split them between several processes",
		},
		"too many files": {tooMany, "dlqwatch.yml: line 9: include[0]: more than 2000 files are included: narrow the pattern, or split them between several processes"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.files["dlqwatch.yml"] == "" {
				c.files["dlqwatch.yml"] = includesTeams
			}
			inFolderWith(t, c.files)
			_, err := config.Load("dlqwatch.yml", sources.Kinds())
			equal(t, "the error", fmt.Sprint(err), c.want)
		})
	}
}

// manyValues has 200,000 once its aliases are written out.
var manyValues = "{x-a: &a [" + strings.Repeat("1,", 500) + "], x-b: [" + strings.Repeat("*a,", 400) + "]}"

func TestIncludingNothingIsAWarning(t *testing.T) {
	inFolderWith(t, files{"dlqwatch.yml": threeSources + "include: [nowhere/*.yml, new.yml]", "new.yml": "# to come\n"})
	c, err := config.Load("dlqwatch.yml", sources.Kinds())
	servers.Check(t, err)
	equal(t, "warnings", fmt.Sprint(c.Warnings), "[dlqwatch.yml: line 9: include[0]: no file matches: check the path, which is relative to the folder "+
		"of this file and has `/` between its parts new.yml: the file is empty: give it `families`, or remove it]")
}

func TestALinkToNowhereTakesNoFamilyAway(t *testing.T) {
	for _, link := range []string{"teams", "teams/cars.yml"} {
		inFolderWith(t, files{"dlqwatch.yml": includesTeams})
		servers.Check(t, os.MkdirAll(filepath.Dir(link), 0o700))
		servers.Check(t, os.Symlink("unmounted", link))
		if _, err := config.Load("dlqwatch.yml", sources.Kinds()); !strings.Contains(fmt.Sprint(err), link+": no such file") {
			t.Errorf("with %s broken, got %v", link, err)
		}
	}
}

// The kubelet writes a new hidden folder, points `..data` at it, and then adds and removes the links that lead through that.
func TestContentsFollowAConfigMap(t *testing.T) {
	inFolderWith(t, files{
		"dlqwatch.yml":       threeSources + "include: teams/*",
		"teams/..1/cars.yml": carsFamily,
		"teams/..2/cars.yml": strings.Replace(carsFamily, "CARS", "AUTOS", 1),
		"teams/..2/vans.yml": strings.NewReplacer("cars", "vans", "CARS", "VANS").Replace(carsFamily),
	})
	before := config.Contents("dlqwatch.yml")
	step := func(err error, want string) {
		t.Helper()
		servers.Check(t, err)
		c, err := config.Load("dlqwatch.yml", sources.Kinds())
		servers.Check(t, err)
		var stores []string
		for _, plan := range c.Plans() {
			for _, dlq := range plan.DLQs {
				stores = append(stores, dlq.Store)
			}
		}
		equal(t, "the DLQs", strings.Join(stores, " "), want)
		now := config.Contents("dlqwatch.yml")
		equal(t, "whether the contents changed", now != before, true)
		before = now
	}
	servers.Check(t, os.Symlink("..1", "teams/..data"))
	equal(t, "the contents, with only hidden files", config.Contents("dlqwatch.yml"), before)
	step(os.Symlink("..data/cars.yml", "teams/cars.yml"), "CARS")
	servers.Check(t, os.Symlink("..2", "teams/..data_tmp"))
	step(os.Rename("teams/..data_tmp", "teams/..data"), "AUTOS")
	step(os.Symlink("..data/vans.yml", "teams/vans.yml"), "AUTOS VANS")
	step(os.Remove("teams/cars.yml"), "VANS")
}

func TestTheSchemaOfAnIncludedFile(t *testing.T) {
	var schema jsonObject
	servers.Check(t, json.Unmarshal(readFile(t, includeSchemaFile), &schema))
	validate := validator(t, schema)
	servers.Check(t, validate(carsTeam))
	servers.Check(t, validator(t, readSchema(t))(includesTeams))
	for _, text := range []string{threeSources, "families: {a: {dlq: []}}"} {
		if validate(text) == nil {
			t.Errorf("the schema accepts %q", text)
		}
	}
}
