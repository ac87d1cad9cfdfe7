package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// overlayDirectory writes each image's overlay under a name that no other overlay or input has.
type overlayDirectory struct {
	path string
	// usedNames are in lower case, for file systems that ignore case.
	usedNames map[string]bool
}

func newOverlayDirectory(path string, inputs []string) (*overlayDirectory, error) {
	d := &overlayDirectory{path: path, usedNames: map[string]bool{}}
	for _, input := range inputs {
		d.usedNames[strings.ToLower(filepath.Base(input))] = true
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return nil, fmt.Errorf("--overlay needs a folder: %w", err)
	}
	return d, nil
}

func (d *overlayDirectory) write(input string, jpeg []byte) (path string, err error) {
	stem := strings.TrimSuffix(filepath.Base(input), filepath.Ext(input))
	name := stem + ".overlay.jpg"
	for n := 2; d.usedNames[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s-%d.overlay.jpg", stem, n)
	}
	d.usedNames[strings.ToLower(name)] = true
	path = filepath.Join(d.path, name)
	return path, os.WriteFile(path, jpeg, 0o640)
}
