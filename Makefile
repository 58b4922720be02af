PREFIX  ?= /usr/local
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo 0.0.0-dev)
COMMIT  ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
PKGS    ?= ./...

version_pkg := github.com/prometheus/common/version
ldflags      = -s -w -X $(version_pkg).Version=$(VERSION:v%=%) -X $(version_pkg).Revision=$(COMMIT)
race        := $(if $(filter true,$(CI))$(filter 1,$(RACE)),-race)

.PHONY: build install test test-servers lint generate demo bench soak clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(ldflags)' -o bin/dlqwatch ./cmd/dlqwatch

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 bin/dlqwatch "$(DESTDIR)$(PREFIX)/bin/dlqwatch"

test:
	@go run ./internal/testserver/runtests $(race) $(TEST_ARGS) $(PKGS)

test-servers:
	.ci/install jars

lint:
	@.ci/install golangci-lint
	"$$(.ci/install --bin-dir)/golangci-lint" run $(PKGS)

generate:
	go generate ./...

# Not `go run`, which fails after Ctrl-C however well the program ended.
demo:
	@go build -o bin/dlqwatch-demo ./cmd/dlqwatch-demo
	@exec bin/dlqwatch-demo $(DEMO_ARGS)

bench:
	go run ./internal/bench $(BENCH_ARGS)

soak:
	go run ./internal/soak $(SOAK_ARGS)

clean:
	rm -rf bin dist
