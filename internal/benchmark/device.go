package benchmark

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/eval"
	"boardwatch/mqtt"

	"gocv.io/x/gocv"
)

const (
	deviceRunCount = 5
	deviceFPS      = 30
	// playbackDuration720p and playbackDuration4K limit the part of the recording that is streamed at each size.
	playbackDuration720p = 30 * time.Second
	playbackDuration4K   = 8 * time.Second
	// warmUpDuration covers the collection of the chess set's first exemplars.
	warmUpDuration    = 2 * time.Second
	startPollInterval = 2 * time.Millisecond
)

// DeviceResult is the cost of whole processes. Durations are medians.
type DeviceResult struct {
	HD  CameraUsage `json:"720p"`
	UHD CameraUsage `json:"4k"`
	// StartCachedMS and StartUncachedMS are the time from starting the daemon until a subscriber receives the state
	// "playing", with and without a cached calibration.
	StartCachedMS   float64 `json:"start_cached_ms"`
	StartUncachedMS float64 `json:"start_uncached_ms"`
	// TrackSpeed is a 720p video's duration divided by the time that the track command takes.
	TrackSpeed float64 `json:"track_speed"`
	ReadMS     float64 `json:"read_ms"`
}

// String formats the result as text.
func (r DeviceResult) String() string {
	return fmt.Sprintf("720p MJPEG at %d frames a second: %v\n4K: %v\n"+
		"Start to first position: %.0f ms with the calibration cached, %.0f ms without\n"+
		"track on 720p H.264: %.1f times real time\nread of a 12-megapixel JPEG: %.0f ms\n",
		deviceFPS, r.HD, r.UHD, r.StartCachedMS, r.StartUncachedMS, r.TrackSpeed, r.ReadMS)
}

// CameraUsage is the resource usage of the daemon and its capture process for one MJPEG camera at 30 frames a second.
type CameraUsage struct {
	FrameKB      int     `json:"frame_kb"`
	StillCores   float64 `json:"still_cores"`
	PlayingCores float64 `json:"playing_cores"`
	// PeakMB is the highest resident memory, sampled each second.
	PeakMB float64 `json:"peak_mb"`
}

// String formats the usage as one line.
func (u CameraUsage) String() string {
	return fmt.Sprintf("%.1f%% of a core when still, %.0f%% in play, at most %.0f MB (%d kB a frame)",
		100*u.StillCores, 100*u.PlayingCores, u.PeakMB, u.FrameKB)
}

// processBenchmark runs the program under test in child processes.
type processBenchmark struct {
	program       string
	recordingPath string
	stateDir      string
	log           *slog.Logger
}

// MeasureDevice runs program as users do. The recording at recordingPath must begin with the start position.
func MeasureDevice(ctx context.Context, program, recordingPath string, log *slog.Logger) (DeviceResult, error) {
	var result DeviceResult
	stateDir, err := createStateDir()
	if err != nil {
		return result, err
	}
	defer func() { _ = os.RemoveAll(stateDir) }()
	b := processBenchmark{program: program, recordingPath: recordingPath, stateDir: stateDir, log: log}
	if result.StartUncachedMS, result.StartCachedMS, err = b.measureStartup(ctx); err != nil {
		return result, err
	}
	if result.HD, err = b.measureCamera(ctx, size720p, playbackDuration720p); err != nil {
		return result, err
	}
	if result.UHD, err = b.measureCamera(ctx, size4K, playbackDuration4K); err != nil {
		return result, err
	}
	if result.TrackSpeed, err = b.measureTrackSpeed(ctx); err != nil {
		return result, err
	}
	result.ReadMS, err = b.measureReadMS(ctx)
	return result, err
}

// runDaemon streams recording's still frames to a new daemon. Once a game has started, it calls measure, unless that is
// nil. It returns the time until the game started.
func (b processBenchmark) runDaemon(
	ctx context.Context, recording mjpegRecording, measure func(pid int, fixture *boardFixture),
) (time.Duration, error) {
	brokerURL, stopBroker, err := resolveBroker("")
	if err != nil {
		return 0, err
	}
	defer stopBroker()
	fixture := newBoardFixture(eval.GroundTruth{}, recording)
	server := fixture.startStreamServer()
	defer server.Close()
	client, err := mqtt.Subscribe(mqtt.Config{Broker: brokerURL}, boardID, fixture.handleMessage)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	// A resumed game would report "playing" before any frame had been analysed.
	if err := os.RemoveAll(filepath.Join(b.stateDir, boardID, "journal")); err != nil {
		return 0, err
	}
	command := newDaemonCommand(b.program, brokerURL, b.stateDir, server.URL)
	var startupDuration time.Duration
	start := time.Now()
	err = runWithDaemon(command, func(pid int) error {
		for !fixture.gameStarted.Load() {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if time.Since(start) > startTimeout {
				return fmt.Errorf("no game started within %v; the recording must begin with the start position", startTimeout)
			}
			time.Sleep(startPollInterval)
		}
		startupDuration = time.Since(start)
		if measure != nil {
			measure(pid, fixture)
		}
		return ctx.Err()
	})
	return startupDuration, err
}

func (b processBenchmark) measureStartup(ctx context.Context) (uncachedMS, cachedMS float64, err error) {
	b.log.Info("timing starts")
	firstFrame, err := encodeRecording(ctx, b.recordingPath, size720p, deviceFPS, time.Nanosecond)
	if err != nil {
		return 0, 0, err
	}
	var uncached, cached []time.Duration
	for range deviceRunCount {
		if err := os.RemoveAll(filepath.Join(b.stateDir, boardID)); err != nil {
			return 0, 0, err
		}
		duration, err := b.runDaemon(ctx, firstFrame, nil)
		if err != nil {
			return 0, 0, err
		}
		uncached = append(uncached, duration)
		duration, err = b.runDaemon(ctx, firstFrame, nil)
		if err != nil {
			return 0, 0, err
		}
		cached = append(cached, duration)
	}
	return computeMedianMS(uncached), computeMedianMS(cached), nil
}

func (b processBenchmark) measureCamera(
	ctx context.Context, size image.Point, maxDuration time.Duration,
) (CameraUsage, error) {
	b.log.Info("timing a camera", "size", size)
	recording, err := encodeRecording(ctx, b.recordingPath, size, deviceFPS, maxDuration)
	if err != nil {
		return CameraUsage{}, err
	}
	usage := CameraUsage{FrameKB: len(recording.stillFrames[0]) / 1000}
	_, err = b.runDaemon(ctx, recording, func(pid int, fixture *boardFixture) {
		sampler := usageSampler{pid: pid}
		sampler.measureCores(ctx, warmUpDuration)
		usage.StillCores = sampler.measureCores(ctx, maxDuration/2)
		fixture.setStartTime(time.Now())
		usage.PlayingCores = sampler.measureCores(ctx, recording.getDuration())
		usage.PeakMB = sampler.peakMB
	})
	return usage, err
}

func (b processBenchmark) measureTrackSpeed(ctx context.Context) (float64, error) {
	const frameInterval = time.Second / deviceFPS
	b.log.Info("timing track")
	renderer := newSimulatedCamera(size720p)
	defer renderer.close()
	path := filepath.Join(b.stateDir, "720p.mp4")
	writer, err := gocv.VideoWriterFile(path, "avc1", deviceFPS, size720p.X, size720p.Y, true)
	if err != nil || !writer.IsOpened() {
		return 0, errors.New("this OpenCV cannot write H.264; install an FFmpeg with libx264")
	}
	var videoDuration time.Duration
	err = resampleRecording(ctx, b.recordingPath, frameInterval, time.Minute, func(frame camera.Frame) error {
		videoDuration += frameInterval
		mat, err := renderer.renderFrame(frame)
		if err != nil {
			return err
		}
		return writer.Write(mat)
	})
	if err := errors.Join(err, writer.Close()); err != nil {
		return 0, err
	}
	elapsedMS, err := b.measureCommandMS(ctx, "track", path)
	if err != nil {
		return 0, err
	}
	return toMilliseconds(videoDuration) / elapsedMS, nil
}

func (b processBenchmark) measureReadMS(ctx context.Context) (float64, error) {
	b.log.Info("timing read")
	encoder := newSimulatedCamera(size12Megapixel)
	defer encoder.close()
	path := filepath.Join(b.stateDir, "photo.jpg")
	err := resampleRecording(ctx, b.recordingPath, time.Second, time.Second, func(frame camera.Frame) error {
		jpeg, err := encoder.encodeFrame(frame)
		if err != nil {
			return err
		}
		return os.WriteFile(path, jpeg, 0o600)
	})
	if err != nil {
		return 0, err
	}
	return b.measureCommandMS(ctx, "read", path)
}

// measureCommandMS returns the median duration of running the program with args.
func (b processBenchmark) measureCommandMS(ctx context.Context, args ...string) (float64, error) {
	var durations []time.Duration
	for range deviceRunCount {
		start := time.Now()
		if output, err := exec.CommandContext(ctx, b.program, args...).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s failed (%w): %s", args[0], err, output)
		}
		durations = append(durations, time.Since(start))
	}
	return computeMedianMS(durations), nil
}
