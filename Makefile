PREFIX   ?= /usr/local
VERSION  ?= $(shell deploy/version)
COMMIT   ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
PKGS     ?= ./...
GO_BUILD ?= CGO_ENABLED=0 go build -trimpath

version_pkg := github.com/prometheus/common/version
ldflags      = -s -w -X $(version_pkg).Version=$(VERSION:v%=%) -X $(version_pkg).Revision=$(COMMIT)
# Not every shell expands the ~ of PREFIX=~/.local.
bindir       = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX)/bin)
# SQLite is C translated to Go. It keeps its data outside Go's heap, where the race detector sees nothing, so
# instrumenting it would only make it slow. Its driver and database/sql stay instrumented.
race_flags   = -race -gcflags=modernc.org/sqlite/lib=-race=false
race        := $(if $(filter true,$(CI))$(filter 1,$(RACE)),$(race_flags))

.PHONY: build install dist test test-packages test-servers lint generate demo bench soak simulate clean

build:
	$(GO_BUILD) -ldflags '$(ldflags)' -o bin/dlqwatch ./cmd/dlqwatch

install:
	mkdir -p "$(bindir)"
	$(GO_BUILD) -ldflags '$(ldflags)' -o "$(bindir)/dlqwatch" ./cmd/dlqwatch
	chmod 0755 "$(bindir)/dlqwatch"

# A snapshot needs no tag and no remote, and publishes nothing.
dist:
	@.ci/install goreleaser
	VERSION='$(VERSION:v%=%)' DLQWATCH_LDFLAGS='$(ldflags)' "$$(.ci/install --bin-dir)/goreleaser" release --snapshot --clean $(DIST_ARGS)

test:
	@RAPID_SEED=$${RAPID_SEED:-1} go run $(race) ./internal/testing/runtests -race='$(race)' -packages='$(PKGS)' -- -timeout=30m $(TEST_ARGS)

# The packages as `make test` compiles them, for a caller that has something else to wait for meanwhile.
test-packages:
	go build $(race) $(PKGS)

test-servers:
	.ci/install jars

# With the tests' flags, the linter and the tests reuse what the other has compiled.
lint:
	@.ci/install golangci-lint
	GOFLAGS="$$(go env GOFLAGS) $(race)" "$$(.ci/install --bin-dir)/golangci-lint" run $(PKGS)

generate:
	go generate ./...

# Not `go run`, which fails after Ctrl-C however well the program ended.
demo:
	@go build -o bin/dlqwatch-demo ./cmd/dlqwatch-demo
	@exec bin/dlqwatch-demo $(DEMO_ARGS)

bench:
	go run ./internal/testing/bench $(BENCH_ARGS)

soak:
	go run ./internal/testing/soak $(SOAK_ARGS)

simulate:
	go test -v -count=1 -cpu=1 -timeout=0 ./internal/testing/simulation -faults=10000 $(SIMULATE_ARGS)

clean:
	rm -rf bin dist
