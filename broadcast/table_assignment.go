package broadcast

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"boardwatch/broadcast/pairings"
)

var teamBoardSuffixPattern = regexp.MustCompile(`0*(\d+)[._-]0*(\d+)$`)

// tableAssignment maps each board to its table and its pairings.
type tableAssignment struct {
	roundPairings pairings.Round
	// explicitTables maps a board id to the table that the pairings or Config.Tables give it.
	explicitTables map[string]string
	// reservedTables is the set of the values of explicitTables.
	reservedTables map[string]bool
	// pairingsByBoard holds the pairings that have a board id, and pairingsByTable the others.
	pairingsByBoard map[string][]pairings.Pairing
	pairingsByTable map[string][]pairings.Pairing
	// claims maps a table number to the boards in use whose ids end in it.
	claims map[string][]string
}

func newTableAssignment(roundPairings pairings.Round, configuredTables map[string]string) *tableAssignment {
	a := &tableAssignment{
		roundPairings:   roundPairings,
		explicitTables:  map[string]string{},
		reservedTables:  map[string]bool{},
		pairingsByBoard: map[string][]pairings.Pairing{},
		pairingsByTable: map[string][]pairings.Pairing{},
		claims:          map[string][]string{},
	}
	for _, pairing := range roundPairings.Pairings {
		if pairing.BoardID == "" {
			a.pairingsByTable[pairing.Table] = append(a.pairingsByTable[pairing.Table], pairing)
			continue
		}
		a.pairingsByBoard[pairing.BoardID] = append(a.pairingsByBoard[pairing.BoardID], pairing)
		a.explicitTables[pairing.BoardID] = cmp.Or(pairing.Table, pairing.BoardID)
	}
	for boardID, table := range configuredTables {
		a.explicitTables[boardID] = cmp.Or(a.explicitTables[boardID], pairings.NormalizeLabel(table))
	}
	for _, table := range a.explicitTables {
		a.reservedTables[table] = true
	}
	return a
}

// getTableSuffix returns the table that the end of boardID denotes, which may be "". That is "1.2" for club-1-2 or
// club-1.2 if the pairings have such a team board, and otherwise the trailing digits without leading zeros.
func (a *tableAssignment) getTableSuffix(boardID string) string {
	if match := teamBoardSuffixPattern.FindStringSubmatch(boardID); match != nil {
		if table := match[1] + "." + match[2]; a.pairingsByTable[table] != nil {
			return table
		}
	}
	digits := boardID[len(strings.TrimRight(boardID, "0123456789")):]
	return strings.TrimLeft(digits, "0")
}

// getTable returns the board's table, or "" if that is unknown or ambiguous.
func (a *tableAssignment) getTable(boardID string) string {
	suffix := a.getTableSuffix(boardID)
	switch {
	case a.explicitTables[boardID] != "":
		return a.explicitTables[boardID]
	case a.pairingsByTable[boardID] != nil && boardID != suffix:
		return boardID
	case a.reservedTables[suffix] || len(a.getConflictingBoards(boardID)) > 0:
		return ""
	}
	return suffix
}

// getConflictingBoards returns all boards that claim the same table as boardID, or nil if there is at most one.
func (a *tableAssignment) getConflictingBoards(boardID string) []string {
	if claims := a.claims[a.getTableSuffix(boardID)]; len(claims) > 1 && a.explicitTables[boardID] == "" {
		return claims
	}
	return nil
}

// getPairings returns the board's pairings in the order of play.
func (a *tableAssignment) getPairings(boardID string) []pairings.Pairing {
	if boardPairings := a.pairingsByBoard[boardID]; boardPairings != nil {
		return boardPairings
	}
	return a.pairingsByTable[a.getTable(boardID)]
}

// setClaim adds or removes the board's claim to the table in its id. It returns the boards whose table changes as a
// result, which happens when a conflict begins or ends.
func (a *tableAssignment) setClaim(boardID string, inUse bool) []string {
	suffix := a.getTableSuffix(boardID)
	previous := a.claims[suffix]
	if suffix == "" || a.explicitTables[boardID] != "" || slices.Contains(previous, boardID) == inUse {
		return nil
	}
	updated := slices.DeleteFunc(slices.Clone(previous), func(other string) bool { return other == boardID })
	if inUse {
		updated = append(updated, boardID)
	}
	a.claims[suffix] = updated
	if (len(previous) > 1) != (len(updated) > 1) {
		return updated
	}
	return nil
}

func (r *round) updateTableClaim(b *board) {
	for _, boardID := range r.tables.setClaim(b.id, b.isInUse()) {
		r.refreshMetadata(r.boards[boardID])
	}
}

// assignTables rebuilds the table assignment from roundPairings, and applies it to every board.
func (r *round) assignTables(roundPairings pairings.Round) {
	r.tables = newTableAssignment(roundPairings, r.config.Tables)
	for _, b := range r.boards {
		r.tables.setClaim(b.id, b.isInUse())
	}
	for _, b := range r.boards {
		r.refreshMetadata(b)
	}
}

// refreshMetadata propagates a change in the board's pairings to its games and to the page.
func (r *round) refreshMetadata(b *board) {
	for _, g := range b.games {
		updated := *g.getLatestRecord()
		updated.ResultOverride = r.getResultOverride(b, g)
		r.enqueueRevision(g, &updated)
	}
	r.dirty = true
	r.publishPGNToPage(b)
}
