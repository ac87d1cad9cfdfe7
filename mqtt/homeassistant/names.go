package homeassistant

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// The device's own topics. The other entities read the board's ordinary topics.
const (
	topicHand    = "hand"
	topicDiagram = "diagram"
	topicCamera  = "camera"

	topicOpponentMove = "opponent_move"
)

// idHashBytes is the length of the hash in a device id.
const idHashBytes = 4

var (
	// losslessIDPattern matches the board ids that map to distinct device ids without a hash.
	losslessIDPattern = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	separatorPattern  = regexp.MustCompile(`[^a-z0-9]+`)
)

// deviceNames derives a board's ids and topics in Home Assistant.
type deviceNames struct {
	prefix string
	board  string
}

// formatID returns an id that is valid in an entity id, which allows only lower-case letters, digits and single
// underscores. If that conversion loses information, a hash of the board id is appended.
func (n deviceNames) formatID() string {
	id := "boardwatch_" + strings.TrimSuffix(separatorPattern.ReplaceAllString(strings.ToLower(n.board), "_"), "_")
	if losslessIDPattern.MatchString(n.board) {
		return id
	}
	hash := sha256.Sum256([]byte(n.board))
	return fmt.Sprintf("%s_%x", id, hash[:idHashBytes])
}

func (n deviceNames) formatDiscoveryTopic() string {
	return n.prefix + "/device/" + n.formatID() + "/config"
}

// formatDeviceTopic returns a topic outside boardwatch/, so that subscribers to a whole board get no images.
func (n deviceNames) formatDeviceTopic(name string) string {
	return n.prefix + "/boardwatch/" + n.board + "/" + name
}
