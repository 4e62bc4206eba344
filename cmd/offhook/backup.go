package main

import (
	"context"
	"fmt"

	"offhook/store"
)

type dataDirFlag struct {
	DataDir string `default:"offhook-data" type:"path" placeholder:"DIR" help:"The node's data directory; ${default} by default."`
}

type backupCommand struct {
	File string `arg:"" type:"path" help:"The archive to make. It must not exist."`
	dataDirFlag
	SecretKey string `placeholder:"KEY" help:"The node's secret key, if it is given one."`
	Database  string `hidden:""` // so that a PostgreSQL node's environment gets a refusal
}

func (c *backupCommand) Run(ctx context.Context) error {
	if err := store.Backup(ctx, store.Options{DataDir: c.DataDir, Database: c.Database, SecretKey: c.SecretKey}, c.File); err != nil {
		return err
	}
	fmt.Printf("Wrote %s. It holds the key to the node's secrets, so keep it private.\n", c.File)
	return nil
}

type restoreCommand struct {
	File string `arg:"" type:"path" help:"An archive from offhook backup."`
	dataDirFlag
}

func (c *restoreCommand) Run(ctx context.Context) error {
	if err := store.Restore(ctx, c.File, c.DataDir); err != nil {
		return err
	}
	fmt.Printf("Restored. Start the node with --data-dir %s\n", c.DataDir)
	return nil
}
