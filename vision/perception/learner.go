package perception

import (
	"log/slog"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

// learner collects exemplars of the chess set in use, and persists them.
type learner struct {
	// model is the one whose embeddings the exemplars are.
	model     *vision.Classifier
	path      string
	exemplars vision.ExemplarStore
	// lastPosition is the position of the last sample. Each position gives one sample.
	lastPosition *game.Position
	// verified means that the current game is known to use the set of the exemplars.
	verified bool
	dirty    bool
}

func newLearner(model *vision.Classifier, path string, log *slog.Logger) learner {
	l := learner{model: model, path: path}
	if path == "" {
		return l
	}
	var err error
	if l.exemplars, err = model.LoadExemplars(path); err != nil {
		log.Warn("cannot load the chess set's exemplars, so the set will be learnt again", "error", err)
	}
	return l
}

// rescore adjusts output by its distance to the exemplars, if they are of the current game's set.
func (l *learner) rescore(output *observation.Observation) *observation.Observation {
	if !l.verified {
		return output
	}
	return l.exemplars.Rescore(output)
}

// selectExemplars returns the exemplars if output shows their chess set, and otherwise nil. isSetUp means that output
// shows the start of a new game, which may use another set.
func (l *learner) selectExemplars(output *observation.Observation, isSetUp bool) *vision.ExemplarStore {
	if (l.verified && !isSetUp) || l.exemplars.MatchesObservation(output) {
		return &l.exemplars
	}
	return nil
}

// BeginGame records that a new game has started. It may use another chess set, so the exemplars are not applied until
// AddSample has verified them.
func (p *Perceiver) BeginGame() { p.learner.verified = false }

// AddSample learns from a labelled observation of position. It ignores a nil sample and a repeated position. If the
// first sample of a game is of another chess set, the old exemplars are discarded.
func (p *Perceiver) AddSample(sample *observation.LabelledObservation, position *game.Position) {
	l := &p.learner
	if sample == nil || position == l.lastPosition {
		return
	}
	if !l.verified && l.exemplars.CountExemplars() > 0 && !l.exemplars.MatchesSamples(sample) {
		p.log.Info("the chess set differs from the stored exemplars; learning it afresh")
		l.exemplars.Clear()
	}
	if armies := l.exemplars.Armies; armies != nil && !armies.IsWhiteKnown && position.Ply() > 0 {
		l.exemplars.Armies = new(*armies)
		l.exemplars.Armies.IsWhiteKnown = true
		l.dirty = true
	}
	l.lastPosition = position
	l.verified = true
	if l.exemplars.AddSamples(sample) {
		l.dirty = true
	}
}

// SaveExemplars writes new exemplars to Options.ExemplarPath, and logs a failure. It blocks on the disk.
func (p *Perceiver) SaveExemplars() {
	l := &p.learner
	if !l.dirty || l.path == "" {
		return
	}
	l.dirty = false
	if err := l.model.SaveExemplars(l.path, &l.exemplars); err != nil {
		p.log.Warn("cannot save the chess set's exemplars, so a restart will learn the set again; "+
			"check the state directory", "error", err)
	}
}
