package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxSecretBytes = 64 << 10

// ResolveCredentialPath returns the path of the systemd credential called name. If there is none, or name contains
// a path separator, it returns name.
func ResolveCredentialPath(name string) string {
	directory := os.Getenv("CREDENTIALS_DIRECTORY")
	if directory == "" || strings.ContainsRune(name, filepath.Separator) {
		return name
	}
	path := filepath.Join(directory, name)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return name
	}
	return path
}

// ReadSecret returns a file's text without its trailing line breaks. Its errors do not contain the path of a
// missing file, because a user may have given the secret itself as the path.
func ReadSecret(path string) (string, error) {
	text, err := Read(path, maxSecretBytes)
	secret := strings.TrimRight(string(text), "\r\n")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%w; name a file that this user may read, or a credential in $CREDENTIALS_DIRECTORY",
			pathErr.Err)
	}
	if err == nil && secret == "" {
		return "", errors.New("the file is empty; write the secret in it")
	}
	return secret, err
}
