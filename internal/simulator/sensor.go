package simulator

import (
	"image"
	"math"
	"slices"
	"time"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/vision"
)

const (
	squarePixels  = calibrate.ViewSquarePixels
	bytesPerPixel = 3
	// trueClassLogit is the logit of a square's true content. The other classes have 0.
	trueClassLogit = 14
	// nearOccluderSquares is the distance from an occluded square within which a square is near the occluder.
	nearOccluderSquares = 1
)

// colour is in BGR order.
type colour [bytesPerPixel]byte

var (
	tableColour       = colour{120, 140, 160}
	lightSquareColour = colour{190, 215, 225}
	darkSquareColour  = colour{100, 130, 95}
	occluderColour    = colour{40, 90, 230}
	pieceColours      = map[game.Side]colour{game.White: {255, 255, 255}, game.Black: {30, 30, 30}}
)

// embeddings holds one vector for each class. Any two are at a root mean square distance of 1.
var embeddings = func() (vectors [game.ClassCount][]float32) {
	for class := range vectors {
		vectors[class] = make([]float32, game.ClassCount)
		vectors[class][class] = float32(math.Sqrt(game.ClassCount / 2.0))
	}
	return vectors
}()

// sensor is an ideal overhead camera and board model. Its frame is also the rectified view, in which the workspace
// monitor detects motion and obstructions as it does in a real one.
type sensor struct {
	frameTime   time.Time
	snapshot    calibrate.Snapshot
	observation *observation.Observation
	occlusion   vision.OcclusionMask

	// capturedPieces and capturedOccluders are the input of the last capture.
	capturedPieces    []standingPiece
	capturedOccluders []image.Rectangle
}

func newSensor() *sensor {
	var corners calibrate.Corners
	for i, corner := range boardCorners {
		// The coordinates of a frame refer to the centres of its pixels.
		const halfPixel = 0.5
		pixel := convertToPixel(corner)
		corners[i] = calibrate.Point{X: float64(pixel.X) - halfPixel, Y: float64(pixel.Y) - halfPixel}
	}
	grid, _ := calibrate.NewGridFromCorners(corners)
	return &sensor{
		snapshot: calibrate.Snapshot{Grid: grid, View: calibrate.NewView(squarePixels), Thumbnail: new(calibrate.Thumbnail)},
	}
}

func convertToPixel(point game.BoardPoint) image.Point {
	x := (calibrate.ViewLeft + point[0]) * squarePixels
	y := (calibrate.ViewTop + game.BoardSize - point[1]) * squarePixels
	return image.Pt(int(math.Round(x)), int(math.Round(y)))
}

// getCell returns the region of the view that shows square, in squares from its top left corner.
func getCell(square game.Square) image.Rectangle {
	topLeft := convertToPixel(square.Centre()).Div(squarePixels)
	return image.Rectangle{Min: topLeft, Max: topLeft.Add(image.Pt(1, 1))}
}

// capture updates the view and the observation, unless nothing has changed. occluders are regions of the view, in
// squares. Sensor noise is added in any case, because identical frames mean a frozen camera.
func (s *sensor) capture(pieces *table, occluders []image.Rectangle) {
	if s.observation == nil || !slices.Equal(pieces.pieces, s.capturedPieces) ||
		!slices.Equal(occluders, s.capturedOccluders) {
		s.capturedPieces = slices.Clone(pieces.pieces)
		s.capturedOccluders = occluders
		s.drawView(pieces, occluders)
		s.observeSquares(pieces, occluders)
	}
	s.snapshot.View.Pix[0] ^= 1
}

func (s *sensor) observeSquares(pieces *table, occluders []image.Rectangle) {
	isOccluded := func(cells image.Rectangle) bool { return slices.ContainsFunc(occluders, cells.Overlaps) }
	for y := range s.occlusion {
		for x := range s.occlusion[y] {
			s.occlusion[y][x] = isOccluded(image.Rect(x, y, x+1, y+1))
		}
	}
	s.observation = new(observation.Observation)
	occupants := pieces.getOccupants()
	for square := range game.Square(game.SquareCount) {
		observed := &s.observation[square]
		observed.Occluded = isOccluded(getCell(square))
		observed.NearOccluder = isOccluded(getCell(square).Inset(-nearOccluderSquares))
		occupant := occupants[square]
		if observed.Occluded {
			observed.SetLogits([game.ClassCount]float64{})
			observed.Embedding = embeddings[game.Empty]
			continue
		}
		var logits [game.ClassCount]float64
		logits[occupant.piece] = trueClassLogit
		observed.SetLogits(logits)
		observed.Embedding = embeddings[occupant.piece]
		observed.Identity = &observation.PieceIdentity{
			Probability:          observed.Probability,
			HasExamples:          true,
			TypesDistinguishable: true,
		}
		if occupant.piece != game.Empty {
			centre := square.Centre()
			observed.Offset = game.BoardPoint{occupant.base[0] - centre[0], occupant.base[1] - centre[1]}
		}
	}
}

func (s *sensor) drawView(pieces *table, occluders []image.Rectangle) {
	s.fillCells(image.Rect(0, 0, calibrate.ViewColumns, calibrate.ViewRows), tableColour)
	for square := range game.Square(game.SquareCount) {
		if square.IsLight() {
			s.fillCells(getCell(square), lightSquareColour)
		} else {
			s.fillCells(getCell(square), darkSquareColour)
		}
	}
	for _, standing := range pieces.pieces {
		radius := int(pieces.getBaseRadius(standing.piece) * squarePixels)
		s.fillDisc(convertToPixel(standing.base), radius, pieceColours[standing.piece.Side()])
	}
	for _, occluder := range occluders {
		s.fillCells(occluder, occluderColour)
	}
	*s.snapshot.Thumbnail = s.snapshot.View.ComputeThumbnail()
}

// fillCells fills a region of the view that is given in squares.
func (s *sensor) fillCells(cells image.Rectangle, fill colour) {
	for y := cells.Min.Y * squarePixels; y < cells.Max.Y*squarePixels; y++ {
		s.fillRow(y, cells.Min.X*squarePixels, cells.Max.X*squarePixels, fill)
	}
}

func (s *sensor) fillDisc(centre image.Point, radius int, fill colour) {
	for offset := -radius; offset <= radius; offset++ {
		halfWidth := int(math.Sqrt(float64(radius*radius - offset*offset)))
		s.fillRow(centre.Y+offset, centre.X-halfWidth, centre.X+halfWidth, fill)
	}
}

// fillRow fills the pixels of row y from startX up to endX, clipped to the view.
func (s *sensor) fillRow(y, startX, endX int, fill colour) {
	view := s.snapshot.View
	startX = max(startX, 0)
	endX = min(endX, view.Width)
	if y >= 0 && y < view.Height && startX < endX {
		copy(view.Pix[(y*view.Width+startX)*bytesPerPixel:], slices.Repeat(fill[:], endX-startX))
	}
}
