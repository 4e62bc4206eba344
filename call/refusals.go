package call

import (
	"cmp"
	"context"
	"errors"

	"offhook/configs"
	"offhook/internal/telemetry"
)

// A causedRefusal is a refusal with the name that it is counted under.
type causedRefusal struct {
	error
	cause telemetry.Refusal
}

func (r causedRefusal) Unwrap() error { return r.error }

func because(cause telemetry.Refusal, err error) error { return causedRefusal{err, cause} }

var limitCauses = map[string]telemetry.Refusal{"node": telemetry.NodeLimit, "trunk": telemetry.TrunkLimit}

// counted returns the error with which a call is turned away, or nil, having counted it. It is for
// whoever turns the call away: the checks count nothing, since a queue or a probe asks them too.
func counted(err error) error {
	caused, named := errors.AsType[causedRefusal](err)
	limit, limited := errors.AsType[*LimitError](err)
	_, misconfigured := errors.AsType[configs.Problems](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
	case limited:
		telemetry.Refused(cmp.Or(limitCauses[limit.Of], telemetry.TenantLimit))
	case named:
		telemetry.Refused(caused.cause)
	case errors.Is(err, errUnknownNumber):
		telemetry.Refused(telemetry.UnknownNumber)
	case errors.Is(err, ErrRefused):
		telemetry.Refused(telemetry.Declined)
	case errors.Is(err, ErrUnavailable), misconfigured:
		telemetry.Refused(telemetry.Misconfigured)
	}
	return err
}
