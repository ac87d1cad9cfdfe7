package camera

import (
	"os"
	"regexp"
	"strings"
)

type sourceType int

const (
	sourceRecording sourceType = iota
	sourceV4L2
	sourceCSI
	sourcePipeline
	sourceStream
)

const csiPrefix = "csi:"

var (
	numberPattern = regexp.MustCompile(`^[0-9]{1,3}$`)
	schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	// An element's name, optional properties, then a link.
	pipelinePattern = regexp.MustCompile(`(?s)^[a-z][a-z0-9_-]*(\s.*)?!`)
)

func detectSourceType(source string) sourceType {
	switch {
	case numberPattern.MatchString(source):
		return sourceV4L2
	case strings.HasPrefix(source, csiPrefix):
		return sourceCSI
	case schemePattern.MatchString(source):
		return sourceStream
	}
	// An existing file takes precedence, because a file name can match any pattern.
	if info, err := os.Stat(source); err == nil {
		if info.Mode()&os.ModeCharDevice != 0 {
			return sourceV4L2
		}
		return sourceRecording
	}
	switch {
	case strings.HasPrefix(source, "/dev/") && !strings.HasPrefix(source, "/dev/shm/"):
		return sourceV4L2
	case pipelinePattern.MatchString(source):
		return sourcePipeline
	}
	return sourceRecording
}
