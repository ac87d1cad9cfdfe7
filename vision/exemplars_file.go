package vision

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"boardwatch/game"
	"boardwatch/internal/checksum"
	"boardwatch/internal/textfile"

	"github.com/google/renameio/v2"
)

const (
	exemplarFileVersion  = 1
	maxExemplarFileBytes = 2 << 20
)

type exemplarFile struct {
	Version int    `json:"version"`
	Model   string `json:"model"`
	// Exemplars is indexed by the model's classes.
	Exemplars [game.ClassCount][][]float32 `json:"looks"`
	// PieceModel and Pieces are the same for the piece model. Files of earlier releases lack them.
	PieceModel   string         `json:"piece_model"`
	Pieces       pieceExemplars `json:"pieces"`
	UniformTypes bool           `json:"uniform_types,omitempty"`
	// Armies does not depend on a model.
	Armies *Armies `json:"armies,omitempty"`
}

// getPieceModelID returns the SHA-256 of the built-in piece model.
var getPieceModelID = sync.OnceValue(func() string { return computeModelID(pieceEncoder) })

// LoadExemplars reads a file of SaveExemplars. The store is empty if the file is missing or is of another board
// model. The exemplars of another piece model are omitted.
func (r *Classifier) LoadExemplars(path string) (ExemplarStore, error) {
	data, err := textfile.Read(path, maxExemplarFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return ExemplarStore{}, nil
	} else if err != nil {
		return ExemplarStore{}, err
	}
	if checksum.HasMismatch(data) {
		return ExemplarStore{}, fmt.Errorf("%s is damaged: its checksum does not match", path)
	}
	var file exemplarFile
	if err := json.Unmarshal(data, &file); err != nil {
		return ExemplarStore{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if file.Version != exemplarFileVersion {
		return ExemplarStore{}, fmt.Errorf("%s has version %d, but this boardwatch reads version %d",
			path, file.Version, exemplarFileVersion)
	}
	if file.Armies != nil && file.Armies.White == file.Armies.Black {
		return ExemplarStore{}, fmt.Errorf("%s is damaged: its two armies have the same colours", path)
	}
	if file.Model != r.modelID {
		return ExemplarStore{Armies: file.Armies}, nil
	}
	hasWrongSize := func(embedding []float32) bool { return len(embedding) != r.embeddingSize }
	for _, exemplars := range file.Exemplars {
		if len(exemplars) > maxExemplarCount || slices.ContainsFunc(exemplars, hasWrongSize) {
			return ExemplarStore{}, fmt.Errorf("%s is damaged: a class must have at most %d embeddings of length %d",
				path, maxExemplarCount, r.embeddingSize)
		}
	}
	if file.PieceModel != getPieceModelID() {
		return ExemplarStore{Armies: file.Armies, exemplars: file.Exemplars}, nil
	}
	if !file.Pieces.isValid() {
		return ExemplarStore{}, fmt.Errorf("%s is damaged: a class must have at most %d feature vectors of length %d",
			path, maxExemplarCount, pieceFeatureSize)
	}
	return ExemplarStore{
		Armies:          file.Armies,
		exemplars:       file.Exemplars,
		pieces:          file.Pieces,
		hasUniformTypes: file.UniformTypes,
	}, nil
}

// SaveExemplars atomically writes a store that was built from this classifier's observations.
func (r *Classifier) SaveExemplars(path string, s *ExemplarStore) error {
	data, err := json.Marshal(exemplarFile{
		Version:      exemplarFileVersion,
		Model:        r.modelID,
		Exemplars:    s.exemplars,
		PieceModel:   getPieceModelID(),
		Pieces:       s.pieces,
		UniformTypes: s.hasUniformTypes,
		Armies:       s.Armies,
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return renameio.WriteFile(path, checksum.Append(data), 0o640)
}
