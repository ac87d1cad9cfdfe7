package calibrate

import (
	"image"
	"math"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

const (
	// maxLandmarkImageWidth limits the copy of the frame in which landmarks are selected and matched.
	maxLandmarkImageWidth = 800
	// Each cell of the frame supplies at most one landmark, so that no single object supplies many.
	landmarkColumns, landmarkRows = 10, 8
	// In pixels of that copy.
	landmarkSide, landmarkSearchRadius = 20, 6
	// boardBorderSquares is the width around the playing area that may move with the board.
	boardBorderSquares = 1.0
	minLandmarkCount   = 6
)

// BackgroundLandmarks holds small templates of the scene around the board. While they match at their
// original positions, the camera has not moved.
type BackgroundLandmarks struct {
	// Width and Height are those of the frame.
	Width     int        `json:"width"`
	Height    int        `json:"height"`
	Landmarks []landmark `json:"landmarks"`
}

// landmark is a grey template, and the position of its top left corner.
type landmark struct {
	X      int    `json:"x"`
	Y      int    `json:"y"`
	Levels []byte `json:"levels"`
}

func (l landmark) getBounds() image.Rectangle {
	return image.Rect(l.X, l.Y, l.X+landmarkSide, l.Y+landmarkSide)
}

// isOffBoard reports whether all four corners of the landmark are outside the board and its border.
func (l landmark) isOffBoard(toImage projection) bool {
	for i := range 4 {
		onBoard := toImage.applyInverse(newPoint(float64(l.X+i%2*landmarkSide), float64(l.Y+i/2*landmarkSide)))
		if max(math.Abs(onBoard.X-4), math.Abs(onBoard.Y-4)) < 4+boardBorderSquares {
			return false
		}
	}
	return true
}

// newLandmarkImage returns a reduced grey copy of frame, which the caller closes, and the board's
// projection into it. The image is nil if the frame is malformed.
func newLandmarkImage(frame camera.Frame, grid Grid) (*greyImage, projection) {
	const blurSigma = 1.2
	small, scale, err := shrinkFrame(frame, maxLandmarkImageWidth)
	if err != nil {
		return nil, projection{}
	}
	defer closeMats(&small)
	return newGreyImage(small, blurSigma), grid.toFrame.resizeImage(scale.X, scale.Y)
}

// NewBackgroundLandmarks selects the templates that would show a movement in any direction. It returns
// nil if the frame is malformed.
func NewBackgroundLandmarks(frame camera.Frame, grid Grid) *BackgroundLandmarks {
	const stride, minScore = 4, 0.15
	grey, toImage := newLandmarkImage(frame, grid)
	if grey == nil {
		return nil
	}
	defer grey.close()
	var best [landmarkColumns * landmarkRows]landmark
	var bestScores [len(best)]float64
	for y := landmarkSearchRadius; y+landmarkSide+landmarkSearchRadius <= grey.height; y += stride {
		row := (y + landmarkSide/2) * landmarkRows / grey.height
		for x := landmarkSearchRadius; x+landmarkSide+landmarkSearchRadius <= grey.width; x += stride {
			candidate := landmark{X: x, Y: y}
			if !candidate.isOffBoard(toImage) {
				continue
			}
			cell := row*landmarkColumns + (x+landmarkSide/2)*landmarkColumns/grey.width
			if score := grey.scoreTrackability(candidate.getBounds()); score > bestScores[cell] {
				best[cell] = candidate
				bestScores[cell] = score
			}
		}
	}
	result := &BackgroundLandmarks{Width: frame.Width, Height: frame.Height}
	for cell, selected := range best {
		if bestScores[cell] > minScore {
			selected.copyLevels(grey)
			result.Landmarks = append(result.Landmarks, selected)
		}
	}
	return result
}

func (l *landmark) copyLevels(grey *greyImage) {
	l.Levels = make([]byte, landmarkSide*landmarkSide)
	for i := range l.Levels {
		l.Levels[i] = byte(grey.getLevel(l.X+i%landmarkSide, l.Y+i/landmarkSide) + 0.5)
	}
}

// scoreTrackability returns the Shi-Tomasi score of an area: its mean squared gradient in the direction
// where that is least. A straight edge, such as a table's, would not show a movement along itself.
func (g *greyImage) scoreTrackability(area image.Rectangle) float64 {
	var xx, xy, yy, count float64
	for y := area.Min.Y; y < area.Max.Y; y += 2 {
		for x := area.Min.X; x < area.Max.X; x += 2 {
			dx := (g.getLevel(x+1, y) - g.getLevel(x-1, y)) / 2
			dy := (g.getLevel(x, y+1) - g.getLevel(x, y-1)) / 2
			xx += dx * dx
			xy += dx * dy
			yy += dy * dy
			count++
		}
	}
	return (xx + yy - math.Hypot(xx-yy, 2*xy)) / (2 * count)
}

// HasEnoughLandmarks reports whether IsCameraFixed can ever succeed. b may be nil.
func (b *BackgroundLandmarks) HasEnoughLandmarks() bool {
	return b != nil && len(b.Landmarks) >= minLandmarkCount
}

// IsCameraFixed reports whether frame proves that the camera has not moved. The fixed landmarks must
// surround the board, because a timestamp overlay or the camera's own bracket never moves in the frame.
func (b *BackgroundLandmarks) IsCameraFixed(frame camera.Frame, grid Grid) bool {
	const toleranceSquares, minTolerancePixels, minQuadrantCount = 0.025, 0.5, 3
	if !b.HasEnoughLandmarks() || frame.Width != b.Width || frame.Height != b.Height {
		return false
	}
	grey, toImage := newLandmarkImage(frame, grid)
	if grey == nil {
		return false
	}
	defer grey.close()
	centre := toImage.apply(boardCentre)
	tolerance := max(toleranceSquares*toImage.measureSquareWidth(boardCentre, unitX), minTolerancePixels)
	var offBoardCount, fixedCount, movedCount int
	quadrants := map[[2]bool]bool{}
	for _, template := range b.Landmarks {
		if !template.isOffBoard(toImage) {
			continue
		}
		offBoardCount++
		shift, found := template.measureShift(grey)
		if found && shift <= tolerance {
			fixedCount++
			quadrants[[2]bool{float64(template.X) < centre.X, float64(template.Y) < centre.Y}] = true
		} else if found {
			movedCount++
		}
	}
	return fixedCount >= max(minLandmarkCount, offBoardCount/3, 2*movedCount) && len(quadrants) >= minQuadrantCount
}

// measureShift returns how many pixels the landmark has moved, if it matches within landmarkSearchRadius.
func (l landmark) measureShift(grey *greyImage) (shift float64, found bool) {
	const minCorrelation = 0.8
	searchBounds := l.getBounds().Inset(-landmarkSearchRadius)
	if len(l.Levels) != landmarkSide*landmarkSide || !searchBounds.In(image.Rect(0, 0, grey.width, grey.height)) {
		return 0, false
	}
	stored, _ := gocv.NewMatFromBytes(landmarkSide, landmarkSide, gocv.MatTypeCV8U, l.Levels) // fails only when empty
	searchArea := grey.mat.Region(searchBounds)
	template := gocv.NewMat()
	scores := gocv.NewMat()
	noMask := gocv.NewMat()
	defer closeMats(&stored, &template, &searchArea, &scores, &noMask)
	camera.PanicOnError(stored.ConvertTo(&template, gocv.MatTypeCV32F))
	camera.PanicOnError(gocv.MatchTemplate(searchArea, template, &scores, gocv.TmCcoeffNormed, noMask))
	_, correlation, _, peak := gocv.MinMaxLoc(scores)
	position := toPoint(peak)
	if peak.In(image.Rect(1, 1, 2*landmarkSearchRadius, 2*landmarkSearchRadius)) {
		getScore := func(dx, dy int) float64 { return float64(scores.GetFloatAt(peak.Y+dy, peak.X+dx)) }
		position.X += interpolatePeak(getScore(-1, 0), getScore(0, 0), getScore(1, 0))
		position.Y += interpolatePeak(getScore(0, -1), getScore(0, 0), getScore(0, 1))
	}
	return position.distanceTo(newPoint(landmarkSearchRadius, landmarkSearchRadius)), correlation >= minCorrelation
}
