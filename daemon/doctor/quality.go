package doctor

import (
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/camera"
)

const (
	squaresPerSide = 8
	squareCount    = squaresPerSide * squaresPerSide
	// squareSide and boardSide are in pixels of the rectified view.
	squareSide = calibrate.ViewSquarePixels
	boardSide  = squaresPerSide * squareSide

	bytesPerPixel = 3
	// clippedLevel is the grey level from which a pixel counts as clipped to white.
	clippedLevel = 250
)

// imageQuality is measured on the rectified board, which is the model's input.
type imageQuality struct {
	// edgeWidth is the width of the edges between squares, as a fraction of a square. It measures blur.
	edgeWidth float64
	// lightLevel is the median grey level of the light squares.
	lightLevel float64
	// clippedFraction is the fraction of the board's pixels at or above clippedLevel.
	clippedFraction float64
	// glareCount is the number of dark squares that are brighter than lightLevel.
	glareCount int
	// squarePixels is the shorter side of a central square in the frame.
	squarePixels float64
	// elevationDegrees is the camera's angle above the table, from the centre of the board.
	elevationDegrees float64
}

func measureQuality(frame camera.Frame, grid calibrate.Grid) (imageQuality, error) {
	view := calibrate.NewView(squareSide)
	if err := view.Rectify(frame, grid); err != nil {
		return imageQuality{}, err
	}
	board := newGreyBoard(view)
	lightLevels, darkLevels := board.measureSquareLevels()
	centre := calibrate.Point{X: squaresPerSide / 2, Y: squaresPerSide / 2}
	measureFrameDistance := func(dx, dy float64) float64 {
		from := grid.ToFrame(centre)
		to := grid.ToFrame(calibrate.Point{X: centre.X + dx, Y: centre.Y + dy})
		return math.Hypot(to.X-from.X, to.Y-from.Y)
	}
	parallax := grid.ParallaxPerUnitHeight(centre)
	quality := imageQuality{
		edgeWidth:        board.measureMedianEdgeWidth(),
		lightLevel:       computeMedian(lightLevels),
		clippedFraction:  board.measureClippedFraction(),
		squarePixels:     min(measureFrameDistance(1, 0), measureFrameDistance(0, 1)),
		elevationDegrees: math.Atan2(1, math.Hypot(parallax.X, parallax.Y)) * 180 / math.Pi,
	}
	for _, level := range darkLevels {
		if level > quality.lightLevel {
			quality.glareCount++
		}
	}
	return quality, nil
}

// greyBoard is the grey levels of the rectified playing area, indexed by row and then column.
type greyBoard [boardSide][boardSide]float64

func newGreyBoard(view *calibrate.View) *greyBoard {
	board := new(greyBoard)
	for y := range board {
		rowStart := (calibrate.ViewTop*squareSide+y)*view.Width + calibrate.ViewLeft*squareSide
		for x := range board[y] {
			board[y][x] = computeGreyLevel(view.Pix[bytesPerPixel*(rowStart+x):])
		}
	}
	return board
}

// computeGreyLevel approximates the luma of the first pixel of bgr, with the weights 1:2:1.
func computeGreyLevel(bgr []byte) float64 {
	return (float64(bgr[0]) + 2*float64(bgr[1]) + float64(bgr[2])) / 4
}

// measureSquareLevels returns the grey level of each square, by colour. It samples near the square's border, which a
// piece rarely occludes.
func (g *greyBoard) measureSquareLevels() (light, dark []float64) {
	const (
		inset = squareSide / 8
		first = inset
		last  = squareSide - 1 - inset
	)
	var levelsByParity [2][]float64
	for square := range squareCount {
		row, column := square/squaresPerSide, square%squaresPerSide
		top, left := row*squareSide, column*squareSide
		var border []float64
		for i := first; i <= last; i++ {
			border = append(border,
				g[top+first][left+i], g[top+last][left+i], g[top+i][left+first], g[top+i][left+last])
		}
		parity := (row + column) % 2
		levelsByParity[parity] = append(levelsByParity[parity], computeMedian(border))
	}
	if computeMedian(levelsByParity[0]) < computeMedian(levelsByParity[1]) {
		return levelsByParity[1], levelsByParity[0]
	}
	return levelsByParity[0], levelsByParity[1]
}

func (g *greyBoard) measureClippedFraction() float64 {
	clippedCount := 0
	for y := range g {
		for _, level := range g[y] {
			if level >= clippedLevel {
				clippedCount++
			}
		}
	}
	return float64(clippedCount) / (boardSide * boardSide)
}

// measureMedianEdgeWidth returns the median width of the 112 edges between squares, as a fraction of a square. The
// median excludes the edges that pieces occlude.
func (g *greyBoard) measureMedianEdgeWidth() float64 {
	var widths []float64
	for line := squareSide; line < boardSide; line += squareSide {
		for start := 0; start < boardSide; start += squareSide {
			widths = append(widths,
				measureEdgeWidth(func(along, across int) float64 { return g[start+along][line+across] }),
				measureEdgeWidth(func(along, across int) float64 { return g[line+across][start+along] }))
		}
	}
	return computeMedian(widths) / squareSide
}

// measureEdgeWidth returns an edge's contrast divided by its largest gradient: a width in pixels that is independent
// of the exposure. getLevel takes pixel offsets along the edge from its start, and across it from its centre line.
func measureEdgeWidth(getLevel func(along, across int) float64) float64 {
	const (
		profileRadius = squareSide * 3 / 8
		cornerMargin  = squareSide / 8
	)
	var profile [2 * profileRadius]float64
	for i := range profile {
		for along := cornerMargin; along < squareSide-cornerMargin; along++ {
			profile[i] += getLevel(along, i-profileRadius)
		}
	}
	maxGradient := 1.0 // prevents division by zero on a flat profile
	for i := 1; i < len(profile); i++ {
		maxGradient = max(maxGradient, math.Abs(profile[i]-profile[i-1]))
	}
	return (slices.Max(profile[:]) - slices.Min(profile[:])) / maxGradient
}

// computeMedian returns the upper median of values, which must not be empty.
func computeMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
