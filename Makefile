.PHONY: soak-leaks soak-overload soak-cluster dist test-install build run test interop lint console lint-console bench bench-capacity bench-calls bench-secure bench-setups bench-browser bench-store bench-wide bench-turns detector espeak

# Flags for `make run`, such as ARGS='--sip 127.0.0.1:5070'.
ARGS ?=

build: detector
	go build -o bin/offhook ./cmd/offhook

run: build espeak
	bin/offhook demo $(ARGS)

test: detector
	go test ./...

# Calls from other people's programs, and the real local models. .ci/run installs what they need.
interop: detector espeak
	cd e2e/testdata/mcp && npm ci
	OFFHOOK_TEST_MODELS=1 go test -p 1 -timeout 20m -tags interop -run Interop ./e2e
	OFFHOOK_TEST_MODELS=1 go test -p 1 -timeout 20m ./agent/provider/local/...

lint:
	go vet -tags interop,soak ./...
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0 run

# The console and /offhook.js. What this builds is committed, so only those who change them need Node.
console:
	cd api/web && npm ci && npm run build

lint-console:
	cd api/web && npm ci && npm run check
	@set -e; built=$$(mktemp -d); trap 'rm -rf "$$built"' EXIT; cd api/web; npm run --silent build -- "$$built"; \
	diff -rq "$$built" dist || { echo 'api/web/dist is out of date: run make console' >&2; exit 1; }

bench: bench-capacity bench-calls bench-secure bench-setups bench-browser bench-store bench-wide bench-turns

# The most calls that one core carries. About four minutes.
bench-capacity: build
	bin/offhook bench --chart bin/latency.svg

bench-calls: build
	bin/offhook bench --calls 100

bench-secure: build
	bin/offhook bench --kind secure --calls 100

bench-setups: build
	bin/offhook bench --kind setups
	bin/offhook bench --kind setups --webhook --rate 150
	bin/offhook bench --kind setups --webhook --analysis --rate 50

bench-browser: build
	bin/offhook bench --kind browser --calls 100

# Turn-taking, in simulated time. The first run synthesises and transcribes for some minutes.
bench-turns: detector espeak
	nice go test ./e2e/turns -v -count=1 -timeout 1h -part held-out

# Release archives in dist/. PLATFORMS='linux/arm64 darwin/arm64' adds others, without local models.
dist: detector
	GOFLAGS=-trimpath scripts/dist dist $(PLATFORMS)

# A call to `offhook demo`, installed from an archive and from a clone. It runs the local models.
test-install: detector espeak
	go test -tags soak -count=1 -timeout 40m -v -run TestInstalled ./e2e

# 20,000 calls that end at random, after which the node must hold no more than before. About ten minutes.
soak-leaks: build
	OFFHOOK_BINARY=$(CURDIR)/bin/offhook go test -tags soak -count=1 -timeout 30m -v -run TestSoakLeaks ./internal/bench

# Twice the calls that a node can carry. It needs root, to put the node in a control group.
soak-overload: build
	OFFHOOK_BINARY=$(CURDIR)/bin/offhook go test -tags soak -count=1 -v -run TestSoakOverload ./internal/bench

# The voice detector's weights, which the binary embeds.
detector:
	go run ./media/vad/fetch

# The local voice needs it. Where it cannot be installed without asking, the node names the command.
espeak:
	@command -v espeak-ng >/dev/null || scripts/install-espeak || true

# Goes before a benchmark, and gives it a throwaway PostgreSQL if one is installed and none is named.
WITH_POSTGRES = set -e; if [ -x "$$(pg_config --bindir 2>/dev/null)/initdb" ] && [ -z "$$OFFHOOK_TEST_POSTGRES" ]; then \
		dir=$$(mktemp -d); trap 'scripts/postgres stop "$$dir"; rm -rf "$$dir"' EXIT; trap exit INT TERM; \
		OFFHOOK_TEST_POSTGRES=$$(scripts/postgres start "$$dir"); export OFFHOOK_TEST_POSTGRES; \
	fi;

# Context, lists and search with CALLS calls stored. A million need a few minutes and 8 GB in the temporary folder.
CALLS ?= 1000000
bench-store:
	@$(WITH_POSTGRES) nice go test ./store -run '^$$' -bench Store -benchtime 1x -timeout 30m -calls $(CALLS)

# Long calls, histories, chat, webhooks, apply and adapters, at a usual size and at ten times that.
bench-wide:
	@$(WITH_POSTGRES) nice go test ./api -run '^$$' -bench Wide -benchtime 1x -timeout 30m
	@out=$$(OFFHOOK_TEST_COST=1 nice go test -p 1 -count=1 -v -run 'Contract/^cost$$|Contract/./^cost$$' ./agent/provider/...) \
		&& echo "$$out" | grep 'ms of CPU' || { echo "$$out"; exit 1; }

# Two nodes behind Kamailio, under load: a rolling restart, a kill, and 30 s without PostgreSQL.
soak-cluster: detector
	@set -e; dir=$$(mktemp -d); trap 'scripts/postgres stop "$$dir"; rm -rf "$$dir"' EXIT; trap exit INT TERM; \
	OFFHOOK_TEST_POSTGRES=$$(scripts/postgres start "$$dir"); export OFFHOOK_TEST_POSTGRES; \
	go test -tags 'soak interop' -count=1 -v -run SoakCluster ./e2e
