package session

import (
	"crypto/rand"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
)

// publishedState is the retained state as it was last published.
type publishedState struct {
	status   message.Status
	position *game.Position
	inSync   bool
}

// BuildMessages returns a message for each event, followed by the retained messages (position, PGN and status) that
// differ from those last built. at is the messages' time.
func (s *Session) BuildMessages(events []record.Event, conditions Conditions, at time.Time) []message.Message {
	var messages []message.Message
	for _, event := range events {
		if event.Type == record.GameStarted {
			messages = append(messages, s.buildChangedPGNs()...)
			s.addSegment(event, newGameID(at), at)
			if IsDetectedSetUp(event) && len(event.Squares) > 0 {
				s.getCurrentBuilder().exchangedSquares = event.Squares
				s.log.Warn(describeExchangedPieces(event.Squares))
			}
		}
		index := slices.IndexFunc(s.segments, func(b *gameMessageBuilder) bool { return b.record == event.Record })
		builder := s.segments[index]
		eventMessage := builder.buildEventMessage(event, at)
		if builder.applyToClock(eventMessage) {
			builder.pgnChanged = true
			s.lastPublished.position = nil
		}
		messages = append(messages, eventMessage)
	}
	status := s.GetStatus(conditions)
	if position := s.tracker.Position(); position != nil {
		inSync := (status.State == message.StatePlaying || status.State == message.StateFinished) &&
			!s.tracker.MayBeBehind()
		if position != s.lastPublished.position || inSync != s.lastPublished.inSync {
			messages = append(messages, s.getCurrentBuilder().buildPosition(s.tracker.Confidence(), inSync, at))
		}
		s.lastPublished.position = position
		s.lastPublished.inSync = inSync
	}
	messages = append(messages, s.buildChangedPGNs()...)
	if !reflect.DeepEqual(status, s.lastPublished.status) {
		s.lastPublished.status = status
		messages = append(messages, status)
	}
	return messages
}

// IsDetectedSetUp reports whether event starts a game because the camera saw an expected start position.
func IsDetectedSetUp(event record.Event) bool {
	return event.Type == record.GameStarted && !event.IsContinuation && !event.ByOperator && event.InferenceReason == ""
}

// AllocateHeader returns the header of the current game's next message on topic. There must be a game.
func (s *Session) AllocateHeader(topic string, at time.Time) message.Header {
	return s.getCurrentBuilder().allocateHeader(topic, at)
}

// getCurrentBuilder returns the latest game's builder, or nil before the first game.
func (s *Session) getCurrentBuilder() *gameMessageBuilder {
	if len(s.segments) == 0 {
		return nil
	}
	return s.segments[len(s.segments)-1]
}

// addSegment creates the builder for a GameStarted event. Earlier builders remain only if the game continues them.
func (s *Session) addSegment(started record.Event, id string, at time.Time) {
	builder := &gameMessageBuilder{
		record:    started.Record,
		id:        id,
		startedAt: at,
		startFEN:  started.Position.FEN(),
		lastSeq:   map[string]int{},
	}
	if started.IsContinuation {
		builder.continuesID = s.GetGameID()
	} else {
		s.segments = nil
	}
	s.segments = append(s.segments, builder)
	s.lastPublished.position = nil
}

// buildChangedPGNs returns the latest game's PGN last, so that it is the one that the broker retains.
func (s *Session) buildChangedPGNs() []message.Message {
	var messages []message.Message
	for _, builder := range s.segments {
		if builder.pgnChanged {
			builder.pgnChanged = false
			messages = append(messages, builder.buildPGN(s.options.Site))
		}
	}
	return messages
}

// newGameID has a random suffix because a device with no clock battery repeats its times.
func newGameID(startedAt time.Time) string {
	const suffixLength = 8
	return startedAt.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:suffixLength])
}

// gameMessageBuilder builds and numbers the messages of one game.
type gameMessageBuilder struct {
	record *record.Record
	id     string
	// continuesID is the id of the game that this one continues, if any.
	continuesID string
	startedAt   time.Time
	// startFEN is the start position as last published. A correction can change it.
	startFEN string
	// lastSeq is the last sequence number used on each topic.
	lastSeq map[string]int
	// exchangedSquares are the squares whose pieces appeared to be exchanged in the set-up.
	exchangedSquares []game.Square
	pgnChanged       bool
}

func (b *gameMessageBuilder) allocateHeader(topic string, at time.Time) message.Header {
	b.lastSeq[topic]++
	return message.Header{Version: message.Version, Game: b.id, Time: message.Timestamp(at), Seq: b.lastSeq[topic]}
}

// buildEventMessage returns a message.Move for a move, and a message.Event for any other event.
func (b *gameMessageBuilder) buildEventMessage(event record.Event, at time.Time) message.Message {
	b.pgnChanged = b.pgnChanged || event.ChangesRecord()
	if event.Type == record.Moved {
		return b.buildMove(event, at)
	}
	result := message.Event{
		Header:      b.allocateHeader(message.TopicEvent, at),
		Type:        event.Type,
		Ply:         event.Position.Ply(),
		FEN:         event.Position.FEN(),
		Doubt:       event.InferenceReason,
		Retracted:   event.Retracted,
		Replacement: event.Replacement,
		Squares:     event.Squares,
		Result:      event.Outcome.Result,
		Reason:      event.Outcome.Reason,
		Players:     event.Players,
		Clock:       encodeClock(event.Clock),
	}
	if event.ByOperator {
		result.Origin = message.OriginOperator
	}
	startFEN := event.Position.Root().FEN()
	switch {
	case event.Type == record.GameStarted:
		result.Continues = b.continuesID
	case event.Type == record.Variation:
		result.MainLine = event.MainLine.Moves()
	case startFEN != b.startFEN:
		result.StartFEN = startFEN
		b.startFEN = startFEN
	}
	return result
}

func (b *gameMessageBuilder) buildMove(event record.Event, at time.Time) message.Move {
	origin := message.OriginSeen
	if event.ByOperator {
		origin = message.OriginOperator
	} else if event.InferenceReason != "" {
		origin = message.OriginInferred
	}
	return message.Move{
		Header:    b.allocateHeader(message.TopicMove, at),
		Ply:       event.Position.Ply(),
		UCI:       event.Position.UCI(),
		SAN:       event.Position.SAN(),
		FEN:       event.Position.FEN(),
		Origin:    origin,
		Late:      event.Late,
		Doubt:     event.InferenceReason,
		ElapsedMS: event.Elapsed.Milliseconds(),
		Variation: event.InVariation,
	}
}

func (b *gameMessageBuilder) buildPosition(confidence float64, inSync bool, at time.Time) message.Position {
	const confidenceSteps = 1000 // three decimal places
	position := b.record.BoardLine()
	result := message.Position{
		Header:     b.allocateHeader(message.TopicPosition, at),
		Ply:        position.Ply(),
		FEN:        position.FEN(),
		Confidence: math.Round(confidence*confidenceSteps) / confidenceSteps,
		InSync:     inSync,
		Claims:     position.DrawClaims(),
		Clock:      encodeClock(b.record.Clock),
	}
	if move := position.UCI(); move != "" {
		result.LastMove = &move
	}
	return result
}

func (b *gameMessageBuilder) buildPGN(site string) message.PGN {
	var extraTags [][2]string
	if b.continuesID != "" {
		extraTags = append(extraTags, [2]string{"Continues", b.continuesID})
	}
	return message.PGN{
		Game:  b.id,
		Plies: b.record.MainLine().Ply(),
		Text:  b.record.FormatPGN(site, b.startedAt.Local(), extraTags...),
	}
}
