package main

import (
	"fmt"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// shellHooks make a shell run the program, with COMP_LINE set, to ask for completions.
// File names are left to the shell. kongplete's own installer serves only the login shell.
var shellHooks = map[string]string{
	"bash": "complete -o default -C offhook offhook",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C offhook offhook",
	"fish": `complete --command offhook --arguments '(COMP_LINE=(commandline -cp) offhook)'`,
}

func (c *completionCommand) Run(command *kong.Context) error {
	_, err := fmt.Fprintln(command.Stdout, shellHooks[c.Shell])
	return err
}
