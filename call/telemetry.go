package call

import (
	"cmp"
	"context"
	"errors"

	"offhook/configs"
	"offhook/internal/record"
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

// counted returns the error with which a call is turned away, or nil, having counted it.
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

// TrunkStates returns how the trunks that register or ping stand on this node.
func (m *Manager) TrunkStates() (states []record.TrunkState) {
	for _, trunk := range m.catalog.Trunks(func(*configs.Trunk) bool { return true }) {
		if state := m.TrunkState(trunk); state != nil {
			states = append(states, *state)
		}
	}
	return states
}
