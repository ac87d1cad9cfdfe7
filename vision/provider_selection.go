package vision

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	ort "github.com/yalue/onnxruntime_go"
)

const firstProgressDelay, progressInterval = 5 * time.Second, 30 * time.Second

// ErrProviderRejected means that a provider that was requested by name is installed, but failed to build its
// engine, to run the model or to pass the self-test. A retry would fail in the same way.
var ErrProviderRejected = errors.New("cannot use the provider asked for")

// errProviderAbsent means that a provider that was requested by name, or its driver, is not available now.
var errProviderAbsent = errors.New("cannot use the provider asked for")

// ProviderStatus names the execution provider in use, and the reason for it.
type ProviderStatus struct{ Provider, Reason string }

// GetProviderStatus returns the current provider, which changes when a GPU is ready.
func (r *runner) GetProviderStatus() ProviderStatus {
	return *r.status.Load()
}

// selectProvider switches from the CPU to the first provider that passes the self-test. It can take ten
// minutes, during which the model remains usable.
func (r *runner) selectProvider(c Config, cacheDir string, log *slog.Logger) error {
	providers := c.listProviders()
	var failures []string
	isAbsent := false
	for _, provider := range providers {
		if provider != CPU {
			stopProgressLog := r.startProgressLog(provider, log)
			session, err := r.tryProvider(provider, cacheDir)
			stopProgressLog()
			if err != nil {
				failures = append(failures, describeFailure(provider, err))
				isAbsent = isProviderAbsent(err)
				continue
			}
			r.replaceSession(session)
		}
		reason := "the first choice works"
		if len(providers) == 1 {
			reason = "asked for by name"
		} else if len(failures) > 0 {
			reason = strings.Join(failures, "; ")
		}
		r.status.Store(&ProviderStatus{Provider: provider, Reason: reason})
		return nil
	}
	cause := ErrProviderRejected
	if isAbsent {
		cause = errProviderAbsent
	}
	return fmt.Errorf("%w (%s); see docs/jetson.md, or use the provider auto", cause, failures[0])
}

func (r *runner) tryProvider(provider, cacheDir string) (*Session, error) {
	open := func(engineDir string) (*Session, error) {
		session, err := r.openSession(provider, engineDir)
		if err != nil {
			return nil, err
		}
		if err := r.validateAgainstCPU(session); err != nil {
			session.Close()
			return nil, err
		}
		return session, nil
	}
	if provider != TensorRT {
		return open("")
	}
	if err := r.checkProvider(provider); err != nil {
		return nil, providerUnavailableError{error: err}
	}
	return openWithEngineCache(getEngineDirectory(cacheDir, r.modelID, ort.GetVersion()), open)
}

// validateAgainstCPU compares candidate's self-test outputs with those of the same file on the CPU.
func (r *runner) validateAgainstCPU(candidate *Session) error {
	// A runtime built for another GPU loads without error, and fails only when it runs.
	actual, err := r.runSelfTest(candidate)
	if err != nil {
		return err
	}
	reference, err := r.openReference()
	if err != nil {
		return err
	}
	defer reference.Close()
	expected, err := r.runSelfTest(reference)
	if err != nil {
		return err
	}
	return actual.compareWithCPU(expected)
}

// replaceSession installs session and closes the previous one. After Close it closes session instead.
func (r *runner) replaceSession(session *Session) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.session != nil {
		r.session, session = session, r.session
	}
	if session != nil {
		session.Close()
	}
}

func (r *runner) startProgressLog(provider string, log *slog.Logger) (stopProgressLog func()) {
	const progressFormat = "preparing %s, which can take ten minutes the first time"
	startedAt := time.Now()
	stop := make(chan struct{})
	stopped := make(chan struct{})
	r.status.Store(&ProviderStatus{Provider: CPU, Reason: fmt.Sprintf(progressFormat, provider)})
	go func() {
		defer close(stopped)
		for wait := firstProgressDelay; ; wait = progressInterval {
			select {
			case <-stop:
				return
			case <-time.After(wait):
				progress := fmt.Sprintf(progressFormat+"; %v so far", provider, time.Since(startedAt).Round(time.Second))
				r.status.Store(&ProviderStatus{Provider: CPU, Reason: progress})
				log.Info(progress)
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}
