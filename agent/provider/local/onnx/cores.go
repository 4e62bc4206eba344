package onnx

import "context"

// cores admits one run at a time, in order of arrival. Each run uses every thread, so two at
// once would both finish late. Runs are short: a voice waits for a token, not for a reply.
var cores = make(chan struct{}, 1)

type holding struct{}

// Hold takes one turn for all the runs that are made with held, until release.
func Hold(ctx context.Context) (held context.Context, release func(), err error) {
	if ctx.Value(holding{}) != nil {
		return ctx, func() {}, ctx.Err()
	}
	select {
	case cores <- struct{}{}:
		return context.WithValue(ctx, holding{}, true), func() { <-cores }, nil
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}
