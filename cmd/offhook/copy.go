package main

import (
	"context"
	"fmt"
	"log/slog"

	"offhook/store"
)

type copyCommand struct {
	DataDir   string `default:"offhook-data" type:"path" placeholder:"DIR" help:"The data directory of a stopped SQLite node; ${default} by default."`
	Database  string `required:"" placeholder:"URL" help:"The URL of an empty PostgreSQL database."`
	SecretKey string `placeholder:"KEY" help:"The node's secret key, unless it is in the data directory."`
}

func (c *copyCommand) Run(ctx context.Context) error {
	copied, err := store.Copy(ctx, store.Options{DataDir: c.DataDir, Database: c.Database, SecretKey: c.SecretKey, Log: slog.Default()})
	if err != nil {
		return err
	}
	for _, table := range copied {
		fmt.Printf("%9d %s\n", table.Rows, table.Table)
	}
	fmt.Println("Copied. Start the node with the same --data-dir and this --database, and give every other node its secret key.")
	return nil
}
