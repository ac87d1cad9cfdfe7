package camera

import (
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChangeDetector_DecodesOnlyChangedFrames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	captureJPEG := func(patch image.Rectangle) []byte {
		grey := image.NewGray(image.Rect(0, 0, 320, 240))
		for i := range grey.Pix {
			grey.Pix[i] = byte(120 + 5*random.NormFloat64())
		}
		draw.Draw(grey, patch, image.NewUniform(color.Gray{Y: 150}), image.Point{}, draw.Src)
		return encodeJPEG(t, grey)
	}
	var detector changeDetector
	filter := ChangeFilter{Region: image.Rect(100, 0, 300, 240), PatchSize: 16}
	classify := func(count int, next func() []byte) (similarities []Similarity) {
		for range count {
			similarities = append(similarities, detector.classifyFrame(next(), filter))
		}
		return similarities
	}
	withPatch := func(patch image.Rectangle) func() []byte {
		return func() []byte { return captureJPEG(patch) }
	}
	noChange := image.Rectangle{}
	outsideRegion := image.Rect(0, 0, 90, 240)
	smallChange := image.Rect(105, 105, 125, 125)

	assert.Equal(t, []Similarity{Changed, NoiseOnly, NoiseOnly}, classify(3, withPatch(noChange)))
	assert.Equal(t, []Similarity{NoiseOnly}, classify(1, withPatch(outsideRegion)))
	assert.Equal(t, []Similarity{Changed, Changed, Changed, Changed, Changed, NoiseOnly},
		classify(6, withPatch(smallChange)))
	assert.Contains(t, classify(31, withPatch(smallChange)), Changed, "a faint change is eventually decoded")

	frozen := captureJPEG(smallChange)
	similarities := classify(100, func() []byte { return frozen })
	assert.Equal(t, slices.Repeat([]Similarity{Identical}, 98), similarities[2:])
	assert.Equal(t, Changed, detector.classifyFrame(frozen[:20], filter))
	assert.Equal(t, Changed, detector.classifyFrame(frozen, ChangeFilter{}))
}

func TestLiveSource_KeepsPixelsOfUnchangedFrame(t *testing.T) {
	t.Parallel()
	camera := startMJPEGCamera(t)
	camera.greyLevel.Store(60)
	source := mustOpen(t, Config{Source: camera.url})
	for range 5 {
		require.Equal(t, Changed, mustNext(t, source).Similarity)
	}
	filter := ChangeFilter{Region: image.Rect(0, 0, testWidth, testHeight), PatchSize: 8}
	source.(ChangeFilteringSource).SetChangeFilter(filter)
	mustNext(t, source)
	frame := mustNext(t, source)
	assert.Equal(t, Identical, frame.Similarity)
	assert.InDelta(t, 60, getBrightness(frame), 2)

	filter.MaxIdleInterval = time.Hour
	source.(ChangeFilteringSource).SetChangeFilter(filter)
	time.AfterFunc(100*time.Millisecond, func() { camera.greyLevel.Store(200) })
	assert.InDelta(t, 200, getBrightness(mustNext(t, source)), 2, "Next waits until the first change")
}
