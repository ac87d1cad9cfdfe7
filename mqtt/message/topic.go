package message

import (
	"fmt"
	"regexp"
	"strings"
)

// TopicRoot is the first level of every board's topics.
const TopicRoot = "boardwatch"

// The topics under boardwatch/<board>/.
const (
	TopicAvailability = "availability"
	TopicStatus       = "status"
	TopicPosition     = "position"
	TopicMove         = "move"
	TopicEvent        = "event"
	TopicPGN          = "pgn"
	TopicPieces       = "pieces"
	TopicWorkspace    = "workspace"
	TopicOpponent     = "opponent"
	TopicCommand      = "command"
	TopicReply        = "reply"
	TopicClaim        = "claim"
	TopicClaimQuery   = "claim_query"
)

type topicRule struct {
	qos      byte
	retained bool
	numbered bool
}

var topicRules = map[string]topicRule{
	TopicAvailability: {qos: 1, retained: true},
	TopicStatus:       {qos: 1, retained: true},
	TopicPosition:     {qos: 1, retained: true, numbered: true},
	TopicMove:         {qos: 1, numbered: true},
	TopicEvent:        {qos: 1, numbered: true},
	TopicPGN:          {qos: 1, retained: true},
	TopicPieces:       {qos: 1, retained: true, numbered: true},
	TopicWorkspace:    {qos: 0},
	TopicOpponent:     {qos: 1, retained: true},
	TopicCommand:      {qos: 1},
	TopicReply:        {qos: 1},
	TopicClaim:        {qos: 1, retained: true},
	TopicClaimQuery:   {qos: 0},
}

// IsRetained reports whether messages on topic, which has no board prefix, are published with the retain flag.
func IsRetained(topic string) bool { return topicRules[topic].retained }

// GetQoS returns the MQTT quality of service of topic, which has no board prefix.
func GetQoS(topic string) byte { return topicRules[topic].qos }

// IsDaemonTopic reports whether topic, which has no board prefix, is one that only the board's daemon publishes.
func IsDaemonTopic(topic string) bool {
	_, known := topicRules[topic]
	return known && topic != TopicCommand && topic != TopicClaimQuery
}

// FormatTopic returns the full name of a board's topic. Either argument may be an MQTT wildcard, and an empty topic
// gives the board's prefix.
func FormatTopic(board, topic string) string { return TopicRoot + "/" + board + "/" + topic }

// ParseTopic splits a full topic name into the board id and the rest. ok is false if fullTopic is not below
// boardwatch/<board>/ with a valid board id.
func ParseTopic(fullTopic string) (board, topic string, ok bool) {
	rest, hasRoot := strings.CutPrefix(fullTopic, TopicRoot+"/")
	board, topic, hasTopic := strings.Cut(rest, "/")
	if !hasRoot || !hasTopic || !IsValidBoardID(board) {
		return "", "", false
	}
	return board, topic, true
}

var boardIDPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// IsValidBoardID reports whether id is safe as one topic level, in an MQTT client id, in a URL and as a directory name.
func IsValidBoardID(id string) bool { return boardIDPattern.MatchString(id) }

// ValidateBoardID returns an error that states the rule if IsValidBoardID(id) is false.
func ValidateBoardID(id string) error {
	if !IsValidBoardID(id) {
		return fmt.Errorf("board id %q is not usable: use 1 to 64 ASCII letters, digits, '.', '_' or '-', "+
			"starting with a letter or digit", id)
	}
	return nil
}
