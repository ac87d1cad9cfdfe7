package message

import "time"

// Former names of methods, which remain until their callers are updated.

// Begins is the former name of StartsNewGame.
func (e Event) Begins() bool { return e.StartsNewGame() }

// ForKeeping is the former name of StripForJournal.
func (p Pieces) ForKeeping() Pieces { return p.StripForJournal() }

// Valid is the former name of LeaseDuration.
func (w Workspace) Valid() time.Duration { return w.LeaseDuration() }

// Aged is the former name of SubtractAge.
func (w Workspace) Aged(now time.Time) Workspace { return w.SubtractAge(now) }
