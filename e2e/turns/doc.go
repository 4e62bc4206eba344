// Package turns is the turn-taking benchmark, which docs/turns.md describes. It is written as a
// test because only tests can run in simulated time. Run it with `make bench-turns`.
package turns
