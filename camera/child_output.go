package camera

import (
	"log/slog"
	"regexp"
	"slices"
	"strings"
)

const (
	maxLineCount = 20
	maxLineBytes = 4096
)

var (
	// The tags and source positions that OpenCV and FFmpeg put before a message.
	logPrefixPattern = regexp.MustCompile(`^(\[[^\]]*\]\s*)*(global \S+ \(\d+\) \w+ )?(OpenCV \| )?`)
	// What GStreamer puts before an error in a pipeline.
	pipelineErrorPattern = regexp.MustCompile(`^.* ERROR +GST_PIPELINE \S+ `)
)

// childOutput collects what the camera libraries print in the capture process. Only that output gives the cause
// of a failure, and it can contain a password. Read it only after the process has been waited for.
type childOutput struct {
	scrubber *strings.Replacer
	log      *slog.Logger
	// pipelineFailed, unlike the other fields, can be read while the process runs.
	pipelineFailed chan struct{}
	partialLine    []byte
	lines          []string // the latest distinct lines, not scrubbed
}

func newChildOutput(source string, log *slog.Logger) *childOutput {
	return &childOutput{scrubber: newScrubber(source), log: log, pipelineFailed: make(chan struct{}, 1)}
}

// Write implements io.Writer.
func (o *childOutput) Write(data []byte) (int, error) {
	for _, b := range data {
		switch {
		case b == '\n':
			o.endLine()
		case len(o.partialLine) < maxLineBytes:
			o.partialLine = append(o.partialLine, b)
		}
	}
	return len(data), nil
}

func (o *childOutput) endLine() {
	// A truncated line is discarded: the scrubber would not recognise a truncated secret.
	isTooLong := len(o.partialLine) == maxLineBytes
	line := strings.TrimSpace(logPrefixPattern.ReplaceAllString(string(o.partialLine), ""))
	o.partialLine = o.partialLine[:0]
	if prefix := pipelineErrorPattern.FindString(line); prefix != "" {
		line = "GStreamer error: " + line[len(prefix):]
		select {
		case o.pipelineFailed <- struct{}{}:
		default:
		}
	}
	if isTooLong || line == "" || slices.Contains(o.lines, line) {
		return
	}
	o.log.Debug("capture process printed", "line", o.scrubber.Replace(line))
	o.lines = appendBounded(o.lines, line, maxLineCount)
}

// replaceLines replaces the collected output with one line.
func (o *childOutput) replaceLines(line string) {
	o.lines = []string{line}
}

// findLine returns the first line that matches, without secrets.
func (o *childOutput) findLine(pattern *regexp.Regexp) (line string, found bool) {
	index := slices.IndexFunc(o.lines, pattern.MatchString)
	if index < 0 {
		return "", false
	}
	return o.scrubber.Replace(o.lines[index]), true
}
