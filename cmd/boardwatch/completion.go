package main

import (
	"embed"
	"os"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

// completionScripts list no commands or flags: they query the program, so they cannot become outdated.
//
//go:embed completions
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCommand) Help() string {
	return "The package installs these scripts. Otherwise, load one from your shell's start-up file.\n\n" +
		"Example: source <(boardwatch completion bash)"
}

func (c completionCommand) Run() error {
	script, err := completionScripts.ReadFile("completions/" + c.Shell)
	if err == nil {
		_, err = os.Stdout.Write(script)
	}
	return err
}

// completeIfRequested prints the completions of COMP_LINE and exits, if a completion script started the program.
func completeIfRequested(parser *kong.Kong) {
	if len(os.Args) == 1 && os.Getenv("COMP_LINE") != "" {
		providers := complete.PredictSet("auto", "tensorrt", "cuda", "cpu")
		kongplete.Complete(parser, kongplete.WithPredictor("provider", providers))
	}
}
