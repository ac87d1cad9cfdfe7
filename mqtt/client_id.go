package mqtt

import "crypto/rand"

const (
	clientIDPrefix = "boardwatch-"
	// randomIDLength keeps a random client id within the 23 characters that every broker must accept.
	randomIDLength = 12
)

// getBoardClientID returns the client id of the connection that publishes a board's messages.
func getBoardClientID(board string) string { return clientIDPrefix + board }

// newRandomClientID returns a client id for a connection that must not take over a board's session.
func newRandomClientID() string { return clientIDPrefix + rand.Text()[:randomIDLength] }
