package message

// Claim identifies the daemon that holds a board id. It is retained while that daemon runs and cleared when it stops
// cleanly. It is also sent unretained, at QoS 0, in answer to a ClaimQuery.
type Claim struct {
	Version int `json:"v"`
	// Instance identifies the daemon across restarts, and Process identifies one run of it.
	Instance string `json:"instance"`
	Process  string `json:"process"`
	// HeldMS is how long the daemon has held the board id.
	HeldMS int64 `json:"held_ms"`
}

// Topic implements Message.
func (Claim) Topic() string { return TopicClaim }

// ClaimQuery asks the holder of a board id to publish its Claim. The payload may be padded with spaces.
type ClaimQuery struct {
	Version int `json:"v"`
	// Process identifies the sender.
	Process string `json:"process"`
}

// Topic implements Message.
func (ClaimQuery) Topic() string { return TopicClaimQuery }
