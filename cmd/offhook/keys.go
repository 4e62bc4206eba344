package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"offhook/api"
	"offhook/configs"
	"offhook/store"
)

type keysCommand struct {
	List   listKeys  `cmd:"" help:"List API keys."`
	Create createKey `cmd:"" help:"Create an API key, and print its secret."`
	Revoke revokeKey `cmd:"" help:"Revoke an API key."`
}

// keyring is whose keys a command works on.
type keyring struct {
	Tenant string `env:"-" placeholder:"ID" help:"The tenant, which only the operator may name. By default, that of the key in use."`
	remote
}

func (k keyring) path() string {
	if k.Tenant == "" {
		return "/v1/keys"
	}
	return tenantPath(k.Tenant) + "/keys"
}

type listKeys struct{ keyring }

func (c *listKeys) Run(ctx context.Context, command *kong.Context) error {
	return ofTenant(c.Tenant, printList(ctx, c.remote, command.Stdout, c.path(), "ID\tSCOPE\tCREATED\tNAME", func(k store.Key) []string {
		return []string{k.ID, string(k.Scope), k.CreatedAt.Format(time.DateOnly), strconv.Quote(k.Name)}
	}))
}

type createKey struct {
	Name   string   `arg:"" help:"What the key is for."`
	Scope  string   `env:"-" default:"full" enum:"full,read,publishable" help:"full, read (only GET) or publishable (for a page)."`
	Agent  string   `env:"-" placeholder:"ID" help:"The agent that a publishable key may call."`
	Origin []string `env:"-" placeholder:"URL" help:"The sites that may use a publishable key."`
	keyring
}

func (c *createKey) Run(ctx context.Context, command *kong.Context) error {
	var key api.NewKey
	terms := configs.KeyTerms{Name: c.Name, Scope: configs.KeyScope(c.Scope), AgentID: c.Agent, Origins: c.Origin}
	if err := c.do(ctx, http.MethodPost, c.path(), terms, &key); err != nil {
		return ofTenant(c.Tenant, err)
	}
	fmt.Fprintf(command.Stderr, "created %s; its secret is shown only this once\n", key.ID)
	fmt.Fprintln(command.Stdout, key.Secret)
	return nil
}

type revokeKey struct {
	ID string `arg:"" help:"The key's id, as the list shows it."`
	keyring
}

func (c *revokeKey) Run(ctx context.Context, command *kong.Context) error {
	err := c.do(ctx, http.MethodDelete, c.path()+"/"+url.PathEscape(c.ID), nil, nil)
	if isNotFound(err) {
		return fmt.Errorf("the tenant has no key with this id; `offhook keys list` shows the ids, and --tenant names another tenant: %w", err)
	} else if err != nil {
		return err
	}
	fmt.Fprintln(command.Stdout, "revoked", c.ID)
	return nil
}
