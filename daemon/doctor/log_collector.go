package doctor

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// warningCollector is a slog.Handler that converts the camera package's warnings, such as a setting that the camera
// ignored, to findings.
type warningCollector struct {
	mutex    sync.Mutex
	findings []Finding
}

func (w *warningCollector) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (w *warningCollector) WithAttrs([]slog.Attr) slog.Handler { return w }

func (w *warningCollector) WithGroup(string) slog.Handler { return w }

func (w *warningCollector) Handle(_ context.Context, record slog.Record) error {
	finding := cameraCheck.parseProblem(Warning, record.Message)
	for attribute := range record.Attrs {
		finding.Message += ": " + attribute.Value.String()
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.findings = append(w.findings, finding)
	return nil
}

func (w *warningCollector) getFindings() []Finding {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.findings)
}
