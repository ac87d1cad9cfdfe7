package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDependencies_PackagesWithoutImagesNeedNoCgo(t *testing.T) {
	const listCgoPackages = `{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}`
	command := exec.Command("go", "list", "-deps", "-f", listCgoPackages,
		"boardwatch/game/...", "boardwatch/mqtt/...", "boardwatch/internal/session",
		"boardwatch/opponent/...", "boardwatch/web/...", "boardwatch/broadcast/...")
	command.Env = append(os.Environ(), "CGO_ENABLED=1")
	output, err := command.Output()
	require.NoError(t, err)
	assert.Empty(t, strings.Fields(string(output)))
}
