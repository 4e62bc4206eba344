package main

import (
	"context"

	"github.com/alecthomas/kong"

	"offhook/internal/apply"
	"offhook/internal/fileschema"
)

type exportCommand struct {
	SecretVariables bool `env:"-" help:"Name an environment variable for each secret, for another node. By default secrets are left out."`
	remote
}

func (c *exportCommand) Run(ctx context.Context, command *kong.Context) error {
	api, err := c.client()
	if err != nil {
		return err
	}
	return apply.Export(ctx, api, command.Stdout, c.SecretVariables)
}

type schemaCommand struct {
	Kind string `arg:"" enum:"apply,test,config" help:"The kind of file: apply, test or config."`
}

func (c *schemaCommand) Run(command *kong.Context) error {
	schema, err := fileschema.Of(c.Kind)
	if err == nil {
		_, err = command.Stdout.Write(schema)
	}
	return err
}
