package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCompletion_CompletesCommandsFlagsAndPaths(t *testing.T) {
	t.Parallel()
	for shell, commands := range map[string]struct{ start, load string }{
		"bash": {
			start: "bash --norc",
			load:  "source <(boardwatch completion bash)",
		},
		"zsh": {
			start: "zsh -f",
			load:  "autoload -U compinit; compinit -u -D; source <(boardwatch completion zsh)",
		},
		"fish": {
			start: "fish --no-config",
			load:  "set fish_autosuggestion_enabled 0; boardwatch completion fish | source",
		},
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil && shell != "bash" {
				t.Skip(shell, "is not installed")
			}
			// script gives the shell a pseudo-terminal, without which Tab does not trigger completion.
			terminal := exec.CommandContext(t.Context(), "script", "-qc", commands.start, os.DevNull)
			terminal.Dir = filepath.Dir(writeTempFile(t, "club night.toml", nil))
			searchPath := filepath.Dir(programPath) + ":" + os.Getenv("PATH")
			terminal.Env = []string{"HOME=" + t.TempDir(), "TERM=dumb", "PATH=" + searchPath}
			stdin, err := terminal.StdinPipe()
			require.NoError(t, err)
			output := startInBackground(t, terminal)
			typeLine := func(text string) {
				_, err := io.WriteString(stdin, text+"\n")
				require.NoError(t, err)
			}
			typeLine(commands.load + "; printf '[%s]' loaded")
			output.waitForMatch(t, `\[loaded\]`)
			for input, expectedArguments := range map[string]string{
				"tra\t--js":           "[track][--json]",
				"read --provider=cud": "[read][--provider=cuda]",
				"run --config=cl":     "[run][--config=club night.toml]",
				"read a.jpg cl":       "[read][a.jpg][club night.toml]",
			} {
				const ctrlA = "\x01" // moves the cursor to the start of the line
				typeLine("boardwatch " + input + "\t" + ctrlA + "printf '[%s]' ")
				output.waitForMatch(t, regexp.QuoteMeta("[boardwatch]"+expectedArguments))
			}
			typeLine("exit 0")
			require.NoError(t, terminal.Wait())
		})
	}
}
