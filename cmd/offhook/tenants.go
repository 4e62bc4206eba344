package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"offhook/configs"
	"offhook/internal/client"
	"offhook/internal/terminal"
	"offhook/store"
)

type tenantsCommand struct {
	List   listTenants  `cmd:"" help:"List the tenants and their limits."`
	Create createTenant `cmd:"" help:"Create a tenant."`
	Set    setTenant    `cmd:"" help:"Change the settings that are given, and keep the others."`
	Delete deleteTenant `cmd:"" help:"Delete a tenant and all its data."`
}

func tenantPath(id string) string { return "/v1/tenants/" + url.PathEscape(id) }

// do makes one request.
func (r remote) do(ctx context.Context, method, path string, body, out any) error {
	api, err := r.client()
	if err != nil {
		return err
	}
	return api.Do(ctx, method, path, body, out)
}

// printList prints every page of a list as a table.
func printList[T any](ctx context.Context, r remote, out io.Writer, path, heading string, cells func(T) []string) error {
	api, err := r.client()
	if err != nil {
		return err
	}
	items, err := client.List[T](ctx, api, path, nil, 0)
	if err != nil {
		return err
	}
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = cells(item)
	}
	return terminal.Table(out, heading, rows)
}

type listTenants struct{ remote }

func (c *listTenants) Run(ctx context.Context, command *kong.Context) error {
	const heading = "ID\tNAME\tCALLS\tATTEMPTS/S\tREQUESTS/S\tQUEUED\tRESOURCES\tLOCAL MODELS\tNUMBERS"
	return printList(ctx, c.remote, command.Stdout, "/v1/tenants", heading, func(t store.Tenant) []string {
		cells, l := []string{t.ID, strconv.Quote(t.Name)}, t.Limits
		for _, limit := range []int{l.MaxCalls, l.AttemptsPerSecond, l.RequestsPerSecond, l.MaxQueuedCalls, l.MaxResources} {
			if limit == 0 {
				cells = append(cells, "any")
			} else {
				cells = append(cells, strconv.Itoa(limit))
			}
		}
		return append(cells, strconv.FormatBool(t.LocalModels), cmp.Or(strings.Join(t.Numbers, ","), "none"))
	})
}

// tenantFlags take no variables, because OFFHOOK_MAX_CALLS and its like are the node's.
type tenantFlags struct {
	ID                string   `arg:"" help:"The tenant's id."`
	Name              *string  `env:"-" help:"A name for people to read."`
	Numbers           []string `env:"-" placeholder:"PREFIX" help:"The E.164 numbers and prefixes that it may add, or + for any, or none."`
	LocalModels       *bool    `env:"-" negatable:"" help:"Let it run models on the node."`
	MaxCalls          *int     `env:"-" placeholder:"N" help:"Voice calls at once; 0 for no limit."`
	AttemptsPerSecond *int     `env:"-" placeholder:"N" help:"New calls a second on each node; 0 for no limit."`
	RequestsPerSecond *int     `env:"-" placeholder:"N" help:"API requests a second on each node; 0 for no limit."`
	MaxQueuedCalls    *int     `env:"-" placeholder:"N" help:"Outbound calls that wait; 100,000 by default."`
	MaxResources      *int     `env:"-" placeholder:"N" help:"Resources of all kinds; 100,000 by default."`
	remote
}

// save stores the settings with the given flags laid over them.
func (f *tenantFlags) save(ctx context.Context, s configs.TenantSettings) error {
	s.Name, s.LocalModels = *cmp.Or(f.Name, &s.Name), *cmp.Or(f.LocalModels, &s.LocalModels)
	for limit, given := range map[*int]*int{
		&s.Limits.MaxCalls: f.MaxCalls, &s.Limits.AttemptsPerSecond: f.AttemptsPerSecond, &s.Limits.RequestsPerSecond: f.RequestsPerSecond,
		&s.Limits.MaxQueuedCalls: f.MaxQueuedCalls, &s.Limits.MaxResources: f.MaxResources,
	} {
		*limit = *cmp.Or(given, limit)
	}
	if len(f.Numbers) > 0 {
		s.Numbers = slices.DeleteFunc(f.Numbers, func(number string) bool { return number == "none" })
	}
	return f.do(ctx, http.MethodPut, tenantPath(f.ID), s, nil)
}

func isNotFound(err error) bool {
	problem, ok := errors.AsType[*client.Problem](err)
	return ok && problem.Status == http.StatusNotFound
}

// ofTenant words a 404 as the want of a tenant.
func ofTenant(id string, err error) error {
	if isNotFound(err) {
		return fmt.Errorf("there is no tenant %q; `offhook tenants list` shows those that there are", id)
	}
	return err
}

type createTenant struct{ tenantFlags }

func (c *createTenant) Run(ctx context.Context, command *kong.Context) error {
	if err := c.do(ctx, http.MethodGet, tenantPath(c.ID), nil, nil); err == nil {
		return fmt.Errorf("the tenant %s exists; change it with `offhook tenants set`", c.ID)
	} else if !isNotFound(err) {
		return err
	}
	if err := c.save(ctx, configs.TenantSettings{}); err != nil {
		return err
	}
	fmt.Fprintf(command.Stdout, "created tenant %s; give it a key with `offhook keys create NAME --tenant %[1]s`\n", c.ID)
	return nil
}

type setTenant struct{ tenantFlags }

func (c *setTenant) Run(ctx context.Context, command *kong.Context) error {
	var settings configs.TenantSettings
	if err := c.do(ctx, http.MethodGet, tenantPath(c.ID), nil, &settings); err != nil {
		return ofTenant(c.ID, err)
	}
	if err := c.save(ctx, settings); err != nil {
		return err
	}
	fmt.Fprintln(command.Stdout, "updated tenant", c.ID)
	return nil
}

type deleteTenant struct {
	ID  string `arg:"" help:"The tenant's id."`
	Yes bool   `env:"-" help:"Confirm that its calls, contacts and resources are to go for good."`
	remote
}

func (c *deleteTenant) Run(ctx context.Context, command *kong.Context) error {
	if !c.Yes {
		return fmt.Errorf("this deletes all the data of %s for good; add --yes to go ahead", c.ID)
	}
	if err := c.do(ctx, http.MethodDelete, tenantPath(c.ID), nil, nil); err != nil {
		return ofTenant(c.ID, err)
	}
	fmt.Fprintln(command.Stdout, "deleted tenant", c.ID)
	return nil
}
