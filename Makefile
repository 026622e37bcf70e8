# Each target first installs what it lacks, and says so: see .ci/setup.
SHELL := /bin/bash
export PATH := $(CURDIR)/.cache/go/bin:$(CURDIR)/.cache/bin:$(PATH)

# Probing needs root. Root builds in a cache of its own, so the user's stays writable.
ifneq ($(shell id -u),0)
AS_ROOT = sudo env PATH="$$PATH:/usr/sbin:/sbin" GOMODCACHE="$$(go env GOMODCACHE)" \
	GOCACHE=$(CURDIR)/.cache/root/go-build UTRACE_FIXTURE_CACHE=$(CURDIR)/.cache/root/fixtures \
	UTRACE_TOOLCHAINS="$${XDG_CACHE_HOME:-$$HOME/.cache}/utrace-toolchains" \
	RAPID_SEED=$(RAPID_SEED) RUSTUP_HOME="$${RUSTUP_HOME:-$$HOME/.rustup}"
endif

FUZZTIME ?= 30s
# Property tests draw the same inputs each time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

.PHONY: build demo quick sort-tests test race transparency corpus test-kernels
.PHONY: generate check-generated lint fuzz bench soak dist clean

build:
	@.ci/setup go
	CGO_ENABLED=0 go build -o bin/utrace ./cmd/utrace

demo: build
	@.ci/setup demo
	$(if $(AS_ROOT),sudo )bin/utrace stat -e 'zsh:z*' -- zsh -c true

quick:
	@.ci/setup quick
	.ci/quick $(value TESTFLAGS)

sort-tests:
	@.ci/setup test
	$(AS_ROOT) .ci/quick --sort

# TESTFLAGS='-run Marker -v'
test:
	@.ci/setup test
	@mkdir -p .cache && go mod download
	$(AS_ROOT) go test -parallel 4 -timeout 20m $(value TESTFLAGS) ./...

race:
	@.ci/setup test
	$(AS_ROOT) .ci/race

# BACKEND='--attach=multi' TESTFLAGS='-run Transparency/git -v'
transparency:
	@.ci/setup transparency
	$(AS_ROOT) go test -tags transparency -count=1 -parallel 2 -timeout 30m -run Transparency $(value TESTFLAGS) \
		./internal/dev/e2e -backend-flags='$(BACKEND)'

# TESTFLAGS='-run Callgrind/jq'
corpus:
	@.ci/setup corpus
	@.ci/corpus-programs
	$(AS_ROOT) go test -tags corpus -count=1 -v -parallel 2 -timeout 30m $(value TESTFLAGS) ./internal/dev/corpus
	@.ci/go-releases
	$(AS_ROOT) env UTRACE_GO_MATRIX=1 go test -tags corpus -count=1 -v -parallel 2 -timeout 60m \
		-run '^Test(Old)?Go' ./internal/dev/e2e

# GUESTS='6.1-amd64 6.12-amd64 6.1-arm64' RUN=TestName
test-kernels:
	@.ci/setup kernels
	RUN='$(value RUN)' .ci/guests $(GUESTS)

generate:
	@.ci/setup generate
	go generate ./...

check-generated:
	@.ci/setup generate
	.ci/check-generated

lint:
	@.ci/setup lint
	golangci-lint run
	GOARCH=amd64 go vet ./...
	GOARCH=arm64 go vet ./...

fuzz:
	@.ci/setup test
	@go test -list '^Fuzz' ./... | awk '/^Fuzz/ { names[n++] = $$1 } /^ok/ { while (n) print $$2, names[--n] }' | \
	while read -r package name; do \
		echo "$$package $$name"; \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "$$package" </dev/null || exit; \
	done

# BENCH='headline scan'
bench: build
	@.ci/setup bench
	$(AS_ROOT) go run ./internal/dev/bench $(BENCH)

# SOAK='-cycles 20 -watch 1m'
soak: build
	@.ci/setup bench
	$(AS_ROOT) go run ./internal/dev/soak $(SOAK)

dist:
	@.ci/setup go
	.ci/dist dist amd64 arm64

clean:
	$(if $(wildcard .cache/root),$(AS_ROOT)) rm -rf bin dist .cache
