// Package daemon connects cameras, pipelines, the broker and the page, and supervises them.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"boardwatch/mqtt"
	"boardwatch/robot/pins"
	"boardwatch/systemd"
	"boardwatch/vision"

	"golang.org/x/sync/errgroup"
)

// boardList holds all boards of one daemon.
type boardList []*board

// Run watches the configured boards until ctx ends. It retries the cameras and the broker indefinitely.
// An error is a ConfigError if running again with the same configuration cannot succeed.
func Run(ctx context.Context, config Config, log *slog.Logger) error {
	boardConfigs, err := config.ResolveBoardConfigs()
	if err != nil {
		return ConfigError{Err: err}
	}
	gpioLines := pins.NewAllocator()
	defer gpioLines.Close()
	// The locks are taken first, so that a second daemon disturbs neither the broker nor the first daemon.
	var boards boardList
	for _, boardConfig := range boardConfigs {
		b, err := openBoard(boardConfig, gpioLines, log)
		if err != nil {
			return err
		}
		defer b.close()
		boards = append(boards, b)
	}
	if config.MQTT.Broker == "" {
		broker, err := mqtt.StartBroker(config.MQTT.EmbeddedAddress, log, ListReservations(boardConfigs...)...)
		if err != nil {
			return err
		}
		defer broker.Close()
		config.MQTT = broker.GetOwnerConfig()
	}
	site, err := boards.startSite(config, log)
	if err != nil {
		return err
	}
	if site != nil {
		defer site.Close()
	}
	defer boards.closePublishers()
	for _, b := range boards {
		if err := b.connectBroker(config.MQTT); err != nil {
			return ConfigError{Err: err}
		}
	}
	return boards.runLoops(ctx, config, log)
}

// ListReservations returns the topics that only the daemon may publish on an embedded broker, for each board.
func ListReservations(boardConfigs ...Config) []mqtt.Reservation {
	var reservations []mqtt.Reservation
	for _, config := range boardConfigs {
		reservations = append(reservations, mqtt.Reservation{
			Board:           config.Board,
			AuxiliaryTopics: config.HomeAssistant.ListTopics(config.Board),
		})
	}
	return reservations
}

// runLoops loads the models while the cameras open, and then runs each board's loop until ctx ends or one fails.
func (boards boardList) runLoops(ctx context.Context, config Config, log *slog.Logger) error {
	ctx, cancel := context.WithCancel(ctx)
	workers, ctx := errgroup.WithContext(ctx)
	defer func() {
		cancel()
		_ = workers.Wait()
	}()
	ready := make(chan struct{})
	captures := make([]chan capture, len(boards))
	for i, b := range boards {
		captures[i] = make(chan capture)
		workers.Go(func() error {
			b.runCaptureLoop(ctx, ready, captures[i])
			return nil
		})
	}
	var readers vision.Models
	if config.Virtual == nil {
		var err error
		if readers, err = loadModels(ctx, config, log); err != nil {
			return classifyModelError(err)
		}
		defer readers.Close()
	}
	for _, b := range boards {
		if err := b.resumeGame(readers); err != nil {
			return ConfigError{Err: err}
		}
	}
	close(ready)
	systemd.NotifyReady("waiting for the first frame")
	defer systemd.NotifyStopping()

	workers.Go(func() error {
		systemd.RunWatchdog(ctx, boards.newProgressCounter())
		return nil
	})
	for i, b := range boards {
		workers.Go(func() error { return b.runLoop(ctx, captures[i]) })
	}
	return workers.Wait()
}

// loadModels extends systemd's start-up timeout for as long as it runs.
func loadModels(ctx context.Context, config Config, log *slog.Logger) (vision.Models, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go systemd.ExtendStartup(ctx)
	return vision.StartModels(config.Vision, config.getCacheDir(), log)
}

// classifyModelError returns a ConfigError if a provider failed its engine build or self-test, because each restart
// would spend minutes on the same failure. Other errors, such as a GPU driver that is still loading, are retried.
func classifyModelError(err error) error {
	if errors.Is(err, vision.ErrProviderRejected) {
		return ConfigError{Err: err}
	}
	return err
}

// closePublishers closes them concurrently, because each may wait for seconds on an unreachable broker.
func (boards boardList) closePublishers() {
	var closers sync.WaitGroup
	for _, b := range boards {
		if b.outputs.publisher != nil {
			closers.Go(b.outputs.publisher.Close)
		}
	}
	closers.Wait()
}

// newProgressCounter returns a counter that rises only when every board's loop has advanced. So the watchdog
// detects a blocked model or disk, but not an unplugged camera.
func (boards boardList) newProgressCounter() func() uint64 {
	var count uint64
	isStalled := func(b *board) bool { return !b.loopAdvanced.Load() }
	return func() uint64 {
		if !slices.ContainsFunc(boards, isStalled) {
			count++
			for _, b := range boards {
				b.loopAdvanced.Store(false)
			}
		}
		return count
	}
}

func (boards boardList) findBoard(id string) (*board, error) {
	for _, b := range boards {
		if b.config.Board == id {
			return b, nil
		}
	}
	return nil, fmt.Errorf("there is no board %.64q", id)
}
