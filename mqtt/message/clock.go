package message

// TimeControl is a time control of one period.
type TimeControl struct {
	InitialSeconds   int `json:"initial_seconds"`
	IncrementSeconds int `json:"increment_seconds,omitzero"`
	DelaySeconds     int `json:"delay_seconds,omitzero"`
	// Lever means that a turn ends with move_done, and not with the move.
	Lever bool `json:"lever,omitzero"`
}

// Clock holds each side's remaining time at Time.
type Clock struct {
	WhiteMS int64 `json:"white_ms"`
	BlackMS int64 `json:"black_ms"`
	// Running is the side whose time has been decreasing since Time, after any delay: "white", "black", or "" for neither.
	Running string    `json:"running,omitempty"`
	Time    Timestamp `json:"time"`
	// Control is zero in an OnlineGame.
	Control TimeControl `json:"control,omitzero"`
}

// SetClockCommand gives the current game a clock, or corrects it. A field that is absent keeps its value.
type SetClockCommand struct {
	Envelope
	// Control also resets both times and stops the clock, which the next move or lever press starts.
	Control *TimeControl `json:"control,omitzero"`
	WhiteMS *int64       `json:"white_ms,omitzero"`
	BlackMS *int64       `json:"black_ms,omitzero"`
	// Running is "white", "black" or "none".
	Running string `json:"running,omitzero"`
}
