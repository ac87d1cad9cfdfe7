package workspace

import (
	"image"

	"boardwatch/calibrate"
	"boardwatch/game"
)

// An opaque object hides the contrast between a light and a dark square, whereas a shadow or a
// change of exposure scales both squares by the same factor. This file measures that contrast along
// the 112 inner edges of the board.

const (
	innerEdgeCount = 2 * 7 * 8
	// samplesPerEdge samples lie sampleSpacing view pixels apart. The ends of an edge, which the
	// crossing edges blur, are not sampled.
	samplesPerEdge = 14
	sampleSpacing  = 2
	sampleCount    = innerEdgeCount * samplesPerEdge
	// sampleDepth is the distance in view pixels from an edge to the 2×2 patch on each side of it.
	// It leaves room for blur, grid error and printed lines between the squares.
	sampleDepth = 3
)

// edgeState says what one sample of an inner edge shows.
type edgeState uint8

const (
	// behindPiece means that a piece may hide the sample, so it gives no evidence.
	behindPiece edgeState = iota
	edgeVisible
	edgeHidden
)

// edgeStates holds the state of each element of edgeSamples.
type edgeStates [sampleCount]edgeState

// edgeSample is a pair of 2×2 patches on opposite sides of an inner edge.
type edgeSample struct {
	// even and odd are the top left view pixels of the patches in the squares of each parity.
	even, odd image.Point
	// position is the point between the patches, in squares from the near left corner.
	position game.BoardPoint
	// block is the thumbnail block that contains position.
	block image.Point
}

var edgeSamples = buildEdgeSamples()

func buildEdgeSamples() []edgeSample {
	const side = calibrate.ViewSquarePixels
	const endGap = (side - samplesPerEdge*sampleSpacing) / 2
	samples := make([]edgeSample, 0, sampleCount)
	for _, across := range []image.Point{{X: 1}, {Y: 1}} {
		along := image.Pt(across.Y, across.X)
		for edge := range innerEdgeCount / 2 {
			line, square := 1+edge/8, edge%8
			start := image.Pt(calibrate.ViewLeft, calibrate.ViewTop).Add(across.Mul(line)).Add(along.Mul(square))
			for i := range samplesPerEdge {
				pixel := start.Mul(side).Add(along.Mul(endGap + i*sampleSpacing))
				sample := edgeSample{
					even:     pixel.Add(across.Mul(sampleDepth - 1)),
					odd:      pixel.Sub(across.Mul(sampleDepth + 1)),
					position: viewToBoard(pixel.Add(along), side),
					block:    pixel.Div(blockSide),
				}
				if (line+square)%2 == 1 {
					sample.even, sample.odd = sample.odd, sample.even
				}
				samples = append(samples, sample)
			}
		}
	}
	return samples
}

// viewToBoard converts a point of the view, at unitsPerSquare units to a square, to squares from
// the near left corner.
func viewToBoard(point image.Point, unitsPerSquare float64) game.BoardPoint {
	return game.BoardPoint{
		float64(point.X)/unitsPerSquare - calibrate.ViewLeft,
		calibrate.ViewTop + 8 - float64(point.Y)/unitsPerSquare,
	}
}

// measureEdges classifies every edge sample. A sample is hidden if it has less than minContrastRatio
// of the board's median contrast.
func measureEdges(view *calibrate.View, pieces *silhouettes) *edgeStates {
	const minContrastRatio = 0.25
	states := new(edgeStates)
	var steps [sampleCount]logColour
	unmaskedSteps := make([]logColour, 0, sampleCount)
	for i, sample := range edgeSamples {
		if pieces.mayHide(sample.position) {
			continue
		}
		states[i] = edgeVisible
		steps[i] = getLogColour(view.Pix, sample.even).subtract(getLogColour(view.Pix, sample.odd))
		unmaskedSteps = append(unmaskedSteps, steps[i])
	}
	if len(unmaskedSteps) == 0 {
		return states
	}
	medianStep := computeMedian(unmaskedSteps)
	threshold := minContrastRatio * medianStep.dot(medianStep)
	for i, step := range steps {
		if states[i] == edgeVisible && step.dot(medianStep) <= threshold {
			states[i] = edgeHidden
		}
	}
	return states
}

func (s *edgeStates) countHidden() (count int) {
	for _, state := range s {
		if state == edgeHidden {
			count++
		}
	}
	return count
}
