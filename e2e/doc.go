// Package e2e tests whole calls. Each test runs the real binary on loopback, calls it over SIP
// and RTP, and gives it fake providers.
//
//	go test ./e2e                                    builds ./cmd/offhook, unless OFFHOOK_BINARY names a binary
//	go test -tags interop ./e2e                      also calls from baresip and SIPp
//	OFFHOOK_TEST_MODELS=1 go test -tags interop ./e2e   also speaks to the local models, which it downloads
package e2e
