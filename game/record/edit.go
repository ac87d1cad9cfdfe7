package record

import (
	"slices"

	"boardwatch/game"
)

// operatorEdit is an edit in progress: a takeback by the operator, and the moves that follow it. Those that the edit
// only repeats keep their annotations.
type operatorEdit struct {
	// retracted are the moves that were taken back and have not been repeated.
	retracted []*game.Position
	// firstPly is the first ply that was taken back.
	firstPly int
}

// annotateMove returns the annotation for move, which the operator has added. annotations has those of earlier moves.
func (e *operatorEdit) annotateMove(move *game.Position, annotations map[game.LineID]annotation) annotation {
	index := slices.IndexFunc(e.retracted, func(retracted *game.Position) bool { return retracted.UCI() == move.UCI() })
	if index < 0 {
		// A changed move took the time of the one that it replaces.
		metadata := annotation{byOperator: true}
		index = slices.IndexFunc(e.retracted, func(retracted *game.Position) bool { return retracted.Ply() == move.Ply() })
		if index >= 0 {
			metadata.elapsed = annotations[e.retracted[index].LineID()].elapsed
		}
		return metadata
	}
	metadata := annotations[e.retracted[index].LineID()]
	e.retracted = slices.Delete(e.retracted, index, index+1)
	// The first move is the subject of the edit, even if the operator only confirms it.
	if move.Ply() == e.firstPly {
		return annotation{elapsed: metadata.elapsed, byOperator: true}
	}
	return metadata
}

// applyOperatorRetraction applies the operator's Takeback, or the Correction that adds moves before the first.
func (r *Record) applyOperatorRetraction(event *Event) {
	retracted := r.boardLine.LastPlies(len(event.Retracted))
	if event.Type == Takeback {
		r.edit = &operatorEdit{retracted: retracted, firstPly: event.Position.Ply() + 1}
		r.rewindCertainPosition(event.Position)
		if r.gapPly > event.Position.Ply() {
			r.gapPly = 0
		}
		return
	}

	r.isStartUnconfirmed = false
	r.followsGap = false
	r.gapPly = 0
	r.lastCertain = event.Position
	// The new line ends with moves of this record, and may begin with those of the record that it continues.
	for _, move := range slices.Backward(event.Position.LastPlies(event.Position.Ply())) {
		metadata := annotation{byOperator: true}
		if last := len(retracted) - 1; last >= 0 && retracted[last].UCI() == move.UCI() {
			metadata = r.annotations[retracted[last].LineID()]
			retracted = retracted[:last]
			if metadata.inferenceReason == ReasonPosition {
				metadata.inferenceReason = ""
			}
		} else if earlier := r.ContinuedFrom; earlier != nil && earlier.boardLine.HasPrefix(move) {
			metadata = earlier.annotations[move.LineID()]
		}
		r.annotations[move.LineID()] = metadata
	}
}
