package textfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadSecret_DecodesAndTrims(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	read := func(content string) (string, error) {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return ReadSecret(path)
	}
	const utf16 = "\xff\xfe \x00\xe9\x00 \x00\r\x00\n\x00"
	for _, content := range []string{" é ", " é \n", "\ufeff é \r\n\r\n", utf16} {
		secret, err := read(content)
		require.NoError(t, err)
		assert.Equal(t, " é ", secret, "%q", content)
	}
	for content, expected := range map[string]string{
		"\ufeff\r\n":                          "is empty",
		strings.Repeat("x", maxSecretBytes+1): "over the limit",
	} {
		_, err := read(content)
		assert.ErrorContains(t, err, expected)
	}
	_, err := ReadSecret("hunter2")
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestResolveCredentialPath_ResolvesOnlyBareNames(t *testing.T) {
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "token"), nil, 0o600))
	t.Setenv("CREDENTIALS_DIRECTORY", directory)
	assert.Equal(t, filepath.Join(directory, "token"), ResolveCredentialPath("token"))
	for _, name := range []string{"", ".", "..", "other", "./token", "/token"} {
		assert.Equal(t, name, ResolveCredentialPath(name))
	}
	t.Chdir(directory)
	t.Setenv("CREDENTIALS_DIRECTORY", "")
	assert.Equal(t, "token", ResolveCredentialPath("token"))
}
