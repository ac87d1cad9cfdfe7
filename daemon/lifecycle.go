package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"boardwatch/calibrate"
	"boardwatch/game/pgn"
	"boardwatch/internal/clips"
	"boardwatch/internal/journal"
	"boardwatch/internal/pipeline"
	"boardwatch/mqtt"
	"boardwatch/mqtt/homeassistant"
	"boardwatch/mqtt/message"
	"boardwatch/robot/pins"
	"boardwatch/vision"

	"golang.org/x/time/rate"
)

// openBoard locks a board's journal and claims its GPIO lines. The caller then calls connectBroker, resumeGame and
// runLoop, in that order, and finally close. The error is a ConfigError only if a restart cannot succeed.
func openBoard(config Config, gpioLines *pins.Allocator, log *slog.Logger) (*board, error) {
	boardJournal, recovery, journalErr := journal.Open(config.JournalDir())
	if errors.Is(journalErr, journal.ErrNewerVersion) {
		return nil, ConfigError{Err: journalErr}
	}
	if boardJournal == nil {
		return nil, journalErr
	}
	boardPins, err := gpioLines.Open(config.Board, config.GPIO)
	if err != nil {
		boardJournal.Close()
		if errors.Is(err, pins.ErrConflict) || errors.Is(err, pins.ErrNotFound) {
			return nil, ConfigError{Err: err}
		}
		return nil, err
	}

	var statusPrefix string
	if len(config.Boards) > 1 {
		log = log.With("board", config.Board)
		statusPrefix = config.Board + ": "
	}
	recorder := clips.NewRecorder(config.getBoardPath("clips"), config.ClipBudgetBytes(), max(len(config.Boards), 1), log)
	store := &gameStore{
		journal:   boardJournal,
		games:     pgn.Directory(config.getBoardPath("games")),
		freeSpace: recorder.DeleteOldestClip,
	}
	return &board{
		config:         config,
		outputs:        &outputs{store: store, pins: boardPins, log: log, statusPrefix: statusPrefix},
		clips:          recorder,
		commandLimiter: rate.NewLimiter(maxCommandsPerSecond, maxCommandBurst),
		recovered:      store.recoverFromJournal(recovery, journalErr),
		requests:       make(chan func()),
	}, nil
}

// connectBroker starts the publisher, which connects in the background and first sends the undelivered messages.
// It fails only for an invalid configuration.
func (b *board) connectBroker(config mqtt.Config) error {
	config.InstanceID = mqtt.DeriveInstanceID(b.config.StateDir)
	publisher, err := mqtt.StartPublisherWithAuxiliary(
		config, b.config.Board, b.attachHomeAssistant(), b.outputs.log, b.recovered.undelivered...)
	if err != nil {
		return err
	}
	b.outputs.publisher = publisher
	b.outputs.publish([]message.Message{message.NewStartingStatus()})
	return nil
}

// attachHomeAssistant registers Home Assistant's listener, and returns its topics for the publisher to send.
func (b *board) attachHomeAssistant() *mqtt.AuxiliaryTopics {
	captureJPEG := func(ctx context.Context) ([]byte, error) {
		image, err := b.captureImage(ctx)
		return image.JPEG, err
	}
	device := homeassistant.NewDevice(b.config.HomeAssistant, b.config.Board, captureJPEG)
	b.outputs.addListener(device.HandleMessage)
	return device.GetAuxiliaryTopics()
}

// resumeGame creates the pipeline and restores the last game. If the journal does not allow that, the status has
// the problem not_resumed until another game starts. It fails only if a newer release wrote the robot's state, or
// a virtual board cannot start.
func (b *board) resumeGame(readers vision.Models) error {
	log := b.outputs.log
	b.pipeline = b.createPipeline(readers, pipeline.Options{
		Site:         b.config.Board,
		Corners:      b.config.Corners,
		Start:        b.config.startPosition,
		Cache:        &calibrate.Cache{Directory: b.config.getBoardPath("calibration"), Log: log},
		ExemplarPath: b.config.getBoardPath("set.json"),
		Robot:        b.config.Robot,
	}, log)
	if err := b.pipeline.LoadRobotState(b.config.getBoardPath("robot.json")); err != nil {
		return err
	}
	b.outputs.store.getSettings = b.pipeline.GetSettings
	b.attachOpponent()

	recovered := b.recovered
	b.recovered = nil
	messages, replayErr := b.pipeline.Recover(recovered.history, time.Now())
	b.outputs.publish(messages)
	b.opponent.Restore()
	if err := cmp.Or(recovered.fatalErr, replayErr); err != nil {
		b.reportProblem(subjectJournal, &message.Problem{
			Code: message.ProblemNotResumed,
			Message: fmt.Sprintf("the last game cannot be resumed from the journal, which is left as it is (%v); "+
				"start a new game, or give the position with set_position", cmp.Or(recovered.recoverableErr, err)),
		})
	} else if recovered.recoverableErr != nil {
		log.Warn("the journal is damaged, but no move or event is lost; check the disk",
			"damage", recovered.recoverableErr)
	}
	log.Info("watching", "source", b.config.describeSource(), "state_dir", b.config.getBoardPath(""))
	return b.startVirtualBoard()
}

// close releases what openBoard and resumeGame acquired.
func (b *board) close() {
	if b.opponent != nil {
		b.opponent.Close()
	}
	b.clips.Close()
	b.outputs.pins.Close()
	b.outputs.store.close(b.outputs.log)
}
