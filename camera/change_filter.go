package camera

import (
	"image"
	"slices"
	"time"

	"gocv.io/x/gocv"
)

// ChangeFilter specifies which changes make a frame worth decoding. With the zero value, every frame is decoded.
type ChangeFilter struct {
	// Region is the region of interest, in pixels.
	Region image.Rectangle
	// PatchSize is the side of the smallest patch whose change is significant, in pixels.
	PatchSize int
	// MaxIdleInterval is how long Next may wait while nothing changes. A changed frame is returned immediately.
	MaxIdleInterval time.Duration
}

// ChangeFilteringSource is a live source that can skip decoding unchanged frames.
type ChangeFilteringSource interface {
	// SetChangeFilter applies a filter to the following calls of Next.
	SetChangeFilter(ChangeFilter)
}

// Similarity classifies a frame relative to the previous one. Unless it is Changed, the frame was not decoded and
// its pixels are those of the previous frame.
type Similarity uint32

const (
	// Changed marks a frame that was decoded.
	Changed Similarity = iota
	// NoiseOnly marks a frame that differs from the previous one by sensor noise only.
	NoiseOnly
	// Identical marks a frame that does not differ at all, as from a frozen camera.
	Identical
)

// PatchesDiffer reports whether two lists of mean patch colours differ by more than noise. noiseLevel is the noise
// that remains in a mean, in 8-bit levels; the tolerance also grows with brightness.
func PatchesDiffer(current, previous []byte, noiseLevel int) bool {
	const levelsPerToleranceStep = 32
	for i, level := range current {
		difference := int(level) - int(previous[i])
		if max(difference, -difference) > noiseLevel+int(level)/levelsPerToleranceStep {
			return true
		}
	}
	return false
}

const (
	// thumbnailScale is the reduction at which a JPEG decodes fastest, because only each block's mean is needed.
	thumbnailScale = 8
	// minPatchBlocks is the smallest patch side in JPEG blocks. Single blocks are too noisy.
	minPatchBlocks      = 2
	thumbnailNoiseLevel = 5

	// framesAfterChange frames are decoded with no thumbnail after a change. Changes last for several frames, so a
	// thumbnail would only add latency.
	framesAfterChange = 3
	// A change that is too faint for a thumbnail is detected after at most maxSkippedFrames frames, or
	// maxIdleSkippedFrames if the filter has a MaxIdleInterval.
	maxSkippedFrames     = 30
	maxIdleSkippedFrames = 120
)

// thumbnail holds the mean colours of a JPEG's patches.
type thumbnail struct {
	filter  ChangeFilter
	size    image.Point
	patches []byte
}

// decode replaces the thumbnail. It leaves no patches if the JPEG is invalid or the region is outside it.
func (t *thumbnail) decode(jpeg []byte, filter ChangeFilter) {
	reduced := gocv.NewMat()
	defer reduced.Close()
	*t = thumbnail{filter: filter, patches: t.patches[:0]}
	if !decodeToMat(jpeg, gocv.IMReadReducedColor8|gocv.IMReadIgnoreOrientation, &reduced) {
		return
	}
	t.size = image.Pt(reduced.Cols(), reduced.Rows())
	region := image.Rectangle{Min: filter.Region.Min.Div(thumbnailScale), Max: filter.Region.Max.Div(thumbnailScale)}
	region = region.Intersect(image.Rectangle{Max: t.size})
	patchBlocks := max((filter.PatchSize+thumbnailScale/2)/thumbnailScale, minPatchBlocks)
	patchCount := region.Size().Div(patchBlocks)
	if patchCount.X == 0 || patchCount.Y == 0 {
		return
	}
	cropped := reduced.Region(image.Rectangle{Min: region.Min, Max: region.Min.Add(patchCount.Mul(patchBlocks))})
	defer cropped.Close()
	means := gocv.NewMat()
	defer means.Close()
	PanicOnError(gocv.Resize(cropped, &means, patchCount, 0, 0, gocv.InterpolationArea))
	patches, _ := means.DataPtrUint8() // a new matrix is always continuous
	t.patches = append(t.patches, patches...)
}

func (t *thumbnail) isComparableTo(other *thumbnail) bool {
	return len(t.patches) > 0 && len(t.patches) == len(other.patches) && t.size == other.size &&
		t.filter.Region == other.filter.Region && t.filter.PatchSize == other.filter.PatchSize
}

func (t *thumbnail) copyFrom(other *thumbnail) {
	*t = thumbnail{filter: other.filter, size: other.size, patches: append(t.patches[:0], other.patches...)}
}

// changeDetector decides which of a camera's JPEGs must be decoded at full size.
type changeDetector struct {
	current, previous thumbnail
	// reference is the thumbnail of the last fully decoded frame. It has no patches if that frame had none.
	reference    thumbnail
	skippedCount int
	// bypassCount is the number of coming frames to decode with no thumbnail.
	bypassCount int
}

// classifyFrame returns Changed if the caller must decode jpeg.
func (d *changeDetector) classifyFrame(jpeg []byte, filter ChangeFilter) Similarity {
	if d.bypassCount > 0 || filter.Region.Empty() {
		d.bypassCount = max(d.bypassCount-1, 0)
		d.reference.patches = d.reference.patches[:0]
		return Changed
	}
	d.current, d.previous = d.previous, d.current
	d.current.decode(jpeg, filter)
	switch {
	case !d.current.isComparableTo(&d.reference):
	case slices.Equal(d.current.patches, d.previous.patches):
		// If it differs from the reference it is decoded now. Later it would look like a change in a frozen camera.
		if slices.Equal(d.current.patches, d.reference.patches) {
			return Identical
		}
	case PatchesDiffer(d.current.patches, d.reference.patches, thumbnailNoiseLevel):
		d.bypassCount = framesAfterChange
	case d.skippedCount < maxSkippedFrames, d.skippedCount < maxIdleSkippedFrames && filter.MaxIdleInterval > 0:
		d.skippedCount++
		return NoiseOnly
	}
	d.skippedCount = 0
	d.reference.copyFrom(&d.current)
	return Changed
}
