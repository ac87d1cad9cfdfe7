package camera

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"
)

const errChildExited = undiagnosedError("the capture process ended unexpectedly")

// liveSource is the parent's side of a source that a capture process reads.
type liveSource struct {
	config  Config
	log     *slog.Logger
	process *captureProcess
	output  *childOutput
	relay   *tlsRelay // nil unless the source uses TLS

	// The capture process answers each request once, so these never hold more than one value.
	ready  chan struct{}
	frames chan Frame

	done       chan struct{} // closed when the capture process's messages have ended
	receiveErr error         // why they ended; valid after done is closed

	filter ChangeFilter

	stallTimer <-chan time.Time // not nil while a request is unanswered
	err        error            // not nil once the capture process is stopped
}

func openLiveSource(ctx context.Context, config Config, log *slog.Logger) (Source, error) {
	s := &liveSource{
		config: config,
		log:    log,
		output: newChildOutput(config.getSource(), log),
		ready:  make(chan struct{}, 1),
		frames: make(chan Frame, 1),
		done:   make(chan struct{}),
	}
	if err := s.start(); err != nil {
		return nil, fmt.Errorf("camera %s: %w", config.Redacted(), err)
	}
	select {
	case <-s.ready:
		return s, nil
	case <-s.done:
		return nil, s.stopWithError(s.receiveErr)
	case <-s.output.pipelineFailed:
		return nil, s.stopWithError(undiagnosedError("the pipeline cannot be built"))
	case <-time.After(config.OpenTimeout()):
		text := fmt.Sprintf("no frame arrived within %v of opening (camera.open_timeout_seconds)", config.OpenTimeout())
		return nil, s.stopWithError(undiagnosedError(text))
	case <-ctx.Done():
		_ = s.Close()
		return nil, ctx.Err()
	}
}

// start starts the capture process, and the TLS relay if the source needs one.
func (s *liveSource) start() (err error) {
	childConfig := s.config
	if source := s.config.getSource(); detectSourceType(source) == sourceV4L2 {
		childConfig.Source, err = usbPorts.resolveDevice(getDevicePath(source))
	} else {
		s.relay, childConfig.Source, err = startTLSRelay(s.config)
	}
	if err != nil {
		return err
	}
	s.process, err = startCaptureProcess(childConfig, s.output)
	if err != nil {
		_ = s.closeRelay()
		return fmt.Errorf("cannot start the capture process: %w", err)
	}
	go func() {
		defer close(s.done)
		s.receiveErr = s.receiveMessages()
	}()
	return nil
}

// Next implements Source.
func (s *liveSource) Next(ctx context.Context) (Frame, error) {
	if s.err != nil {
		return Frame{}, s.err
	}
	if err := ctx.Err(); err != nil {
		return Frame{}, err
	}
	select {
	case <-s.frames: // the reply to a cancelled call, which is now stale
		s.stallTimer = nil
		s.filter = ChangeFilter{} // the next frame must not refer to one that the caller never received
	default:
	}
	if s.stallTimer == nil {
		s.process.requestFrame(s.filter)
		s.stallTimer = time.After(s.config.StallTimeout())
	}
	select {
	case frame := <-s.frames:
		s.stallTimer = nil
		err := checkFrameSize(frame.Width, frame.Height)
		if err == nil {
			frame.Pix, err = s.process.pixels.mapBytes(frame.Width * frame.Height * bytesPerPixel)
		}
		if err != nil {
			return Frame{}, s.stopWithError(err)
		}
		return frame, nil
	case <-s.done:
		return Frame{}, s.stopWithError(s.receiveErr)
	case <-s.stallTimer:
		text := fmt.Sprintf("no frame arrived for %v (camera.stall_timeout_seconds)", s.config.StallTimeout())
		return Frame{}, s.stopWithError(undiagnosedError(text))
	case <-ctx.Done():
		return Frame{}, ctx.Err()
	}
}

// SetChangeFilter implements ChangeFilteringSource.
func (s *liveSource) SetChangeFilter(filter ChangeFilter) {
	s.filter = filter
}

// Close implements Source.
func (s *liveSource) Close() error {
	if s.err == nil {
		s.stopProcess()
		_ = s.closeRelay()
		s.err = os.ErrClosed
	}
	return nil
}

// receiveMessages handles the capture process's messages, and returns the reason why they ended.
func (s *liveSource) receiveMessages() error {
	var lastTime time.Time
	for {
		header, err := readHeader(s.process.messages)
		if err != nil {
			return errChildExited
		}
		if header.Type == messageFrame {
			// Capture times must increase strictly.
			captureTime := time.Now().Add(-header.Age)
			if earliest := lastTime.Add(time.Microsecond); captureTime.Before(earliest) {
				captureTime = earliest
			}
			lastTime = captureTime
			s.frames <- Frame{
				Width:      int(header.Width),
				Height:     int(header.Height),
				Time:       captureTime,
				Similarity: header.Similarity,
			}
			continue
		}
		text, err := readPayload(s.process.messages, header)
		switch {
		case err != nil:
			return errChildExited
		case header.Type == messageReady:
			s.ready <- struct{}{}
		case header.Type == messageWarning:
			s.log.Warn(string(text))
		case header.Type == messageUndiagnosedFailure:
			return undiagnosedError(text)
		default:
			return errors.New(string(text))
		}
	}
}

func (s *liveSource) stopProcess() (exitStatus string) {
	exitStatus = s.process.stop()
	<-s.done
	s.process.pixels.close()
	return exitStatus
}

// closeRelay returns the relay's first connection error, if there is a relay.
func (s *liveSource) closeRelay() error {
	if s.relay == nil {
		return nil
	}
	return s.relay.close()
}

// stopWithError stops the source and returns cause with its diagnosis. The capture process is stopped first, so
// that all of its output is available.
func (s *liveSource) stopWithError(cause error) error {
	exitStatus := s.stopProcess()
	if errors.Is(cause, errChildExited) {
		cause = undiagnosedError(fmt.Sprintf("%s (%s)", cause, exitStatus))
	}
	relayErr := s.closeRelay()
	if insecure, isInsecure := errors.AsType[insecureConnectionError](relayErr); isInsecure {
		cause = insecure
	} else if relayErr != nil && !errors.Is(relayErr, context.Canceled) {
		// FFmpeg's own output describes only its connection to the relay.
		s.output.replaceLines("TLS connection failed: " + relayErr.Error())
	}
	if failure, isUndiagnosed := errors.AsType[undiagnosedError](cause); isUndiagnosed {
		cause = errors.New(diagnoseFailure(detectSourceType(s.config.getSource()), failure, s.output))
	}
	s.err = fmt.Errorf("camera %s: %w", s.config.Redacted(), cause)
	return s.err
}
