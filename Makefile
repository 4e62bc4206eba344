.PHONY: build run test lint bench detector

# Flags for `make run`, such as ARGS='--sip 127.0.0.1:5070'.
ARGS ?=

build: detector
	go build -o bin/offhook ./cmd/offhook

run: build
	bin/offhook demo $(ARGS)

test: detector
	go test ./...

lint:
	go vet -tags interop ./...
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0 run

bench: build
	bin/offhook bench

# The voice detector's weights, which the binary embeds.
detector:
	go run ./media/vad/fetch
