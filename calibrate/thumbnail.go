package calibrate

import (
	"image"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

// The dimensions of a Thumbnail, in blocks.
const (
	BlocksPerSquare  = 4
	ThumbnailColumns = ViewColumns * BlocksPerSquare
	ThumbnailRows    = ViewRows * BlocksPerSquare
)

// Thumbnail holds the mean BGR colour of each block of a View, in row-major order.
type Thumbnail [ThumbnailRows * ThumbnailColumns * 3]byte

// ComputeThumbnail averages the view over each block.
func (v *View) ComputeThumbnail() (thumbnail Thumbnail) {
	view := v.asMat()
	small := gocv.NewMat()
	defer closeMats(&view, &small)
	camera.PanicOnError(gocv.Resize(view, &small, image.Pt(ThumbnailColumns, ThumbnailRows), 0, 0, gocv.InterpolationArea))
	copy(thumbnail[:], small.ToBytes())
	return thumbnail
}

// isTooDark reports whether even the light squares are at the level of sensor noise. The lattice
// can still be detected then, but the pieces cannot be classified.
func (t *Thumbnail) isTooDark() bool {
	const minLevel = 24
	const minLitCount = len(t) / 20
	litCount := 0
	for _, level := range t {
		if level >= minLevel {
			litCount++
		}
	}
	return litCount < minLitCount
}

// differsFrom reports whether any block has changed by more than sensor noise.
func (t *Thumbnail) differsFrom(other *Thumbnail) bool {
	const noiseLevels = 3
	return camera.PatchesDiffer(t[:], other[:], noiseLevels)
}
