package call

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/sip"
	"offhook/store"
)

const (
	checkTimeout = 10 * time.Second
	checksAtOnce = 16
)

// A checkup tries one tenant's set-up. It changes nothing, and contacts only its providers and trunks.
type checkup struct {
	*Manager
	tenant  string
	stopped bool
}

// Checkup says what keeps a tenant from taking calls on this node.
func (m *Manager) Checkup(ctx context.Context, tenant string) []record.Finding {
	return checkup{Manager: m, tenant: tenant}.run(ctx)
}

// CheckupStopped is Checkup for a node that is not running. It needs the registry and clients
// of options. It reaches trunks through a user agent of its own, which takes no call.
func CheckupStopped(ctx context.Context, catalog *store.Catalog, options Options, listen sip.Options, tenant string) ([]record.Finding, error) {
	listen.Handler = closedDoor{}
	agent, err := sip.Listen(listen)
	if err != nil {
		return nil, err
	}
	defer agent.Close()
	m := &Manager{Options: options, catalog: catalog}
	m.sip.Store(agent)
	return checkup{m, tenant, true}.run(ctx), nil
}

type closedDoor struct{}

func (closedDoor) Ready() bool             { return false }
func (closedDoor) Trusted(netip.Addr) bool { return false }
func (closedDoor) Invite(leg *sip.Call)    { leg.Refuse(sipStatus(ErrUnavailable)) }

func (c checkup) run(ctx context.Context) []record.Finding {
	accounts := store.All[*configs.Provider](c.catalog, c.tenant)
	providers := checkEach(ctx, c.Log, accounts, c.provider)
	var broken []string
	for i, account := range accounts {
		if providers[i].Verdict == record.Failure {
			broken = append(broken, account.ID)
		}
	}
	agents := checkEach(ctx, c.Log, store.All[*configs.Agent](c.catalog, c.tenant), func(_ context.Context, a *configs.Agent) record.Finding {
		return c.agent(a, broken)
	})
	if len(agents) == 0 {
		agents = append(agents, record.Doubt.Of("agents", "there are none; add one with `offhook apply` or the console"))
	}
	numbers := checkEach(ctx, c.Log, store.All[*configs.Number](c.catalog, c.tenant), func(_ context.Context, n *configs.Number) record.Finding {
		return c.number(n, broken)
	})
	return slices.Concat(providers, agents, numbers, checkEach(ctx, c.Log, store.All[*configs.Trunk](c.catalog, c.tenant), c.trunk))
}

func checkEach[R any](ctx context.Context, log *slog.Logger, resources []R, check func(context.Context, R) record.Finding) []record.Finding {
	findings := make([]record.Finding, len(resources))
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	for i, resource := range resources {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			if err := safely.Run(log, func() error { findings[i] = check(ctx, resource); return nil }); err != nil {
				findings[i] = record.Failure.Of("checkup", "%v; please report it", err)
			}
			return nil
		})
	}
	_ = group.Wait() // a failure is a finding
	return findings
}

func (c checkup) provider(ctx context.Context, account *configs.Provider) record.Finding {
	subject := "provider " + account.ID
	switch err := c.Registry.CheckProvider(ctx, account); {
	case errors.Is(err, provider.ErrUnverified):
		return record.Doubt.Of(subject, "%v", err)
	case err != nil:
		return record.Failure.Of(subject, "%v", err)
	case account.Type == configs.Local:
		return record.Fine.Of(subject, "this binary can run local models")
	}
	return record.Fine.Of(subject, "it accepts a request")
}

// unusable says why a version cannot hold a conversation, given the providers that have failed.
func (c checkup) unusable(v *configs.Version, broken []string) error {
	if err := cmp.Or(c.Registry.Check(v), c.Registry.CheckPrograms(v)); err != nil {
		return err
	}
	working, failing := map[configs.Stage]bool{}, map[configs.Stage][]string{}
	for _, use := range v.Config.Uses() {
		if slices.Contains(broken, use.Provider) {
			failing[use.Stage] = append(failing[use.Stage], use.Provider)
		} else {
			working[use.Stage] = true
		}
	}
	var problems configs.Problems
	for _, stage := range []configs.Stage{configs.STT, configs.LLM, configs.TTS} {
		if failing[stage] != nil && !working[stage] {
			problems.Add("config."+string(stage), "no provider of it works; mend %s", strings.Join(failing[stage], " or "))
		}
	}
	return problems.Err()
}

func (c checkup) agent(draft *configs.Agent, broken []string) record.Finding {
	subject, v := "agent "+draft.ID, c.catalog.Published(c.tenant, draft.ID, 0)
	if v == nil {
		return record.Doubt.Of(subject, "it is only a draft; POST /v1/agents/%s/publish", draft.ID)
	}
	if err := c.unusable(v, broken); err != nil {
		return record.Failure.Of(subject, "%v", err)
	}
	return record.Fine.Of(subject, "version %d is published", v.Version)
}

func (c checkup) number(number *configs.Number, broken []string) record.Finding {
	subject := "number " + number.ID
	would := &Call{m: c.Manager, tenant: c.tenant, direction: record.Inbound}
	would.on(number)
	v, err := would.published()
	if err != nil {
		return record.Failure.Of(subject, "%v", err)
	}
	if err := c.unusable(v, broken); err != nil {
		return record.Failure.Of(subject, "version %d of %s cannot take its calls: %v", v.Version, v.AgentID, err)
	}
	if !slices.ContainsFunc(number.TrunkIDs(), func(id string) bool { return admitsCalls(store.Get[*configs.Trunk](c.catalog, c.tenant, id)) }) {
		return record.Doubt.Of(subject, "no call can come in; give the trunk %s allowed_addresses, inbound_auth or register", number.TrunkID)
	}
	return record.Fine.Of(subject, "version %d of %s answers it", v.Version, v.AgentID)
}

func admitsCalls(t *configs.Trunk) bool {
	return t != nil && (len(t.AllowedAddresses) > 0 || t.InboundAuth != nil || t.Register)
}

func (c checkup) trunk(ctx context.Context, t *configs.Trunk) record.Finding {
	subject := "trunk " + t.ID
	switch {
	case t.Address == "" && !admitsCalls(t):
		return record.Failure.Of(subject, "no call can come or go; give it allowed_addresses, inbound_auth or an address")
	case t.Address == "":
		return record.Fine.Of(subject, "it only sends calls here, so there is no address to try")
	}
	var registration record.Registration
	if t.Register && !c.stopped {
		registration = *cmp.Or(c.TrunkState(t).Registration, &registration)
	}
	if registration.State == record.Registered {
		return record.Fine.Of(subject, "registered at %s", t.Address)
	}
	took, err := c.sip.Load().Ping(ctx, c.routeTo(t))
	switch {
	case err != nil:
		return record.Failure.Of(subject, "%v; check its address and transport, the firewall, and that --sip can reach it", err)
	case registration.State == record.RegistrationFailed:
		return record.Failure.Of(subject, "it answers, but registering failed (%s); check outbound_auth", registration.LastError)
	case t.Register && c.stopped:
		// A registration from here would draw calls away from the nodes that are running.
		return record.Doubt.Of(subject, "it answers; to check its registration, start the node and run this again")
	case t.Register:
		return record.Doubt.Of(subject, "it answers, and the node is still registering; run this again in a moment")
	}
	return record.Fine.Of(subject, "%s answered OPTIONS in %d ms", t.Address, took.Milliseconds())
}
