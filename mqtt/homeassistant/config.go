// Package homeassistant presents a board as a Home Assistant device, through MQTT discovery.
package homeassistant

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"boardwatch/mqtt/message"
)

// The values of Config.Discovery.
const (
	DiscoveryOn     = "on"
	DiscoveryOff    = "off"
	DiscoveryRemove = "remove"
)

// Config is the [home_assistant] table of the configuration file. Its zero value enables discovery.
type Config struct {
	Discovery string `toml:"discovery"`
	// Prefix is Home Assistant's discovery prefix.
	Prefix string `toml:"prefix"`
	// StatusTopic is the topic of Home Assistant's birth message, which is independent of its discovery prefix.
	StatusTopic string `toml:"status_topic"`
	// Camera enables publishing camera images.
	Camera bool `toml:"camera"`
}

var topicPattern = regexp.MustCompile(`^[\pL\pN._-]{1,64}(/[\pL\pN._-]{1,64}){0,7}$`)

// Validate returns the first error in c.
func (c Config) Validate() error {
	const topicRule = "must be up to 8 levels of letters, digits, '.', '_' and '-', with '/' between them"
	firstLevel, _, _ := strings.Cut(c.getPrefix(), "/")
	switch discovery := cmp.Or(c.Discovery, DiscoveryOn); {
	case discovery != DiscoveryOn && discovery != DiscoveryOff && discovery != DiscoveryRemove:
		return fmt.Errorf("home_assistant.discovery must be %q, %q or %q", DiscoveryOn, DiscoveryOff, DiscoveryRemove)
	case !topicPattern.MatchString(c.getPrefix()):
		return errors.New("home_assistant.prefix " + topicRule + ", such as homeassistant")
	case firstLevel == message.TopicRoot:
		return errors.New("home_assistant.prefix cannot be under boardwatch/, which has the boards' topics; choose another")
	case !topicPattern.MatchString(c.getStatusTopic()):
		return errors.New("home_assistant.status_topic " + topicRule + ", such as homeassistant/status")
	}
	return nil
}

// ListTopics returns the full names of the topics that a Device publishes for board.
func (c Config) ListTopics(board string) []string {
	if c.Discovery == DiscoveryOff {
		return nil
	}
	names := deviceNames{prefix: c.getPrefix(), board: board}
	return []string{
		names.formatDiscoveryTopic(),
		names.formatDeviceTopic(topicHand),
		names.formatDeviceTopic(topicDiagram),
		names.formatDeviceTopic(topicCamera),
		names.formatDeviceTopic(topicOpponentMove),
	}
}

func (c Config) getPrefix() string { return cmp.Or(c.Prefix, "homeassistant") }

func (c Config) getStatusTopic() string { return cmp.Or(c.StatusTopic, "homeassistant/status") }
