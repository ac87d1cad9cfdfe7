package vision

import (
	"math"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"

	"gonum.org/v1/gonum/floats"
)

const (
	// A chroma histogram has chromaBinCount bins of chromaBinWidth on each of the axes log(red/green) and
	// log(blue/green).
	chromaBinCount = 17
	chromaBinWidth = 0.125
	histogramSize  = chromaBinCount * chromaBinCount
	// levelOffset is added to each level before its logarithm is taken, so that noise in dark pixels is not amplified.
	levelOffset = 16
	// The radii, in pixels of the view, within which a piece's chroma and its brightness are measured.
	chromaRadius, brightnessRadius = 15, 7

	// minArmySeparation is the smallest distance between the armies' histograms at which they differ in colour.
	minArmySeparation = 0.2
	// minStartScore is the lowest colour score that a piece of the start position may have for its own army. The score
	// of an army's mean histogram is 1.
	minStartScore = 0.15
	// These convert a colour score to log odds. The colours only support a board model that distinguishes the armies,
	// because that model allows for pieces that hide each other.
	colourLogOddsSlope, supportingLogOddsSlope = 12.0, 3.0
	// maxArmyDistance is the distance from both armies' histograms above which a piece is of another set.
	maxArmyDistance = 0.75
)

// logLevels holds the logarithm of each 8-bit level plus levelOffset.
var logLevels = func() (table [256]float64) {
	for level := range table {
		table[level] = math.Log(float64(level + levelOffset))
	}
	return table
}()

// PieceColour describes the colours around one piece's base.
type PieceColour struct {
	// histogram holds the square roots of the bins' shares, so that a small marking has a large effect on distances.
	histogram []float64
	// LogBrightness is the mean logarithm of the levels at the base.
	LogBrightness float64
}

// PieceColours is indexed by the squares of a view, with a1 at near left. It is nil for an empty square.
type PieceColours [game.SquareCount]*PieceColour

// MeasurePieceColours measures each square of view that may be occupied in observed, the board model's output for it.
// The empty squares give the white balance.
func MeasurePieceColours(view *calibrate.View, observed *observation.Observation) *PieceColours {
	const maxEmptyProbability = 0.98
	var balance [3]float64
	emptyCount := 0
	for square := range game.Square(game.SquareCount) {
		if observed[square].Probability[game.Empty] > maxEmptyProbability && !observed[square].Occluded {
			mean := measureMeanLogColour(view, square.Centre())
			floats.Add(balance[:], mean[:])
			emptyCount++
		}
	}
	floats.Scale(1/float64(max(emptyCount, 1)), balance[:])
	colours := new(PieceColours)
	for square := range game.Square(game.SquareCount) {
		if observed[square].Probability[game.Empty] <= maxEmptyProbability {
			base := observed.PieceBase(square)
			mean := measureMeanLogColour(view, base)
			colours[square] = &PieceColour{
				histogram:     measureChromaHistogram(view, base, balance),
				LogBrightness: floats.Sum(mean[:]) / float64(len(mean)),
			}
		}
	}
	return colours
}

// visitDisc calls visit with the logarithms of blue, green and red of each pixel of view within radius of centre.
func visitDisc(view *calibrate.View, centre game.BoardPoint, radius int, visit func(logColour [3]float64)) {
	centreX := int(float64(view.SquarePixels) * (calibrate.ViewLeft + centre[0]))
	centreY := int(float64(view.SquarePixels) * (calibrate.ViewTop + game.BoardSize - centre[1]))
	for y := max(centreY-radius, 0); y <= min(centreY+radius, view.Height-1); y++ {
		for x := max(centreX-radius, 0); x <= min(centreX+radius, view.Width-1); x++ {
			if (x-centreX)*(x-centreX)+(y-centreY)*(y-centreY) <= radius*radius {
				pixel := view.Pix[3*(y*view.Width+x):]
				visit([3]float64{logLevels[pixel[0]], logLevels[pixel[1]], logLevels[pixel[2]]})
			}
		}
	}
}

func measureMeanLogColour(view *calibrate.View, centre game.BoardPoint) (mean [3]float64) {
	pixelCount := 0
	visitDisc(view, centre, brightnessRadius, func(logColour [3]float64) {
		for channel, level := range logColour {
			mean[channel] += level
		}
		pixelCount++
	})
	floats.Scale(1/float64(max(pixelCount, 1)), mean[:])
	return mean
}

// measureChromaHistogram returns PieceColour.histogram, with balance as the neutral colour.
func measureChromaHistogram(view *calibrate.View, base game.BoardPoint, balance [3]float64) []float64 {
	const blue, green, red = 0, 1, 2
	histogram := make([]float64, histogramSize)
	pixelCount := 0
	visitDisc(view, base, chromaRadius, func(logColour [3]float64) {
		findBin := func(channel int) int {
			chroma := logColour[channel] - logColour[green] - balance[channel] + balance[green]
			return int(min(max(chroma/chromaBinWidth+chromaBinCount/2.0, 0), chromaBinCount-1))
		}
		histogram[findBin(red)*chromaBinCount+findBin(blue)]++
		pixelCount++
	})
	for bin, count := range histogram {
		histogram[bin] = math.Sqrt(count / float64(max(pixelCount, 1)))
	}
	return histogram
}

// Armies distinguishes the sides of a chess set by colour, where the board model's rule that White is the lighter
// does not hold. A value is never modified.
type Armies struct {
	// White and Black are the mean chroma histograms of the two armies.
	White [histogramSize]float64 `json:"white"`
	Black [histogramSize]float64 `json:"black"`
	// IsWhiteKnown is false while the assignment of the two armies to the sides is a guess.
	IsWhiteKnown bool `json:"white_known"`
	// BoardModelSign is 1 if the board model read the sides of the start position correctly, -1 if it read them all
	// reversed, and 0 if it could not distinguish them.
	BoardModelSign int `json:"board_model_sign"`
}

// LearnArmies returns the armies of two groups of pieces, or nil if their colours do not separate them.
func LearnArmies(white, black []*PieceColour) *Armies {
	armies := new(Armies)
	for _, piece := range white {
		floats.AddScaled(armies.White[:], 1/float64(len(white)), piece.histogram)
	}
	for _, piece := range black {
		floats.AddScaled(armies.Black[:], 1/float64(len(black)), piece.histogram)
	}
	if floats.Distance(armies.White[:], armies.Black[:], 2) < minArmySeparation || !armies.Separates(white, black) {
		return nil
	}
	return armies
}

// Separates reports whether every piece of white and black is clearly of that army.
func (a *Armies) Separates(white, black []*PieceColour) bool {
	for _, piece := range white {
		if a.computeScore(piece) < minStartScore {
			return false
		}
	}
	for _, piece := range black {
		if a.computeScore(piece) > -minStartScore {
			return false
		}
	}
	return true
}

// SwapSides returns the armies with White and Black exchanged.
func (a *Armies) SwapSides() *Armies {
	return &Armies{White: a.Black, Black: a.White, IsWhiteKnown: a.IsWhiteKnown, BoardModelSign: -a.BoardModelSign}
}

// computeScore projects a piece's histogram onto the line between the armies: 1 is White's mean, and -1 Black's.
func (a *Armies) computeScore(piece *PieceColour) float64 {
	toWhite := floats.Distance(piece.histogram, a.White[:], 2)
	toBlack := floats.Distance(piece.histogram, a.Black[:], 2)
	separation := floats.Distance(a.White[:], a.Black[:], 2)
	return (toBlack*toBlack - toWhite*toWhite) / (separation * separation)
}

// ComputeWhiteLogOdds returns, for each square of colours, the log odds from its colour that a piece on it is White's.
// It returns nil if most of the pieces are of another chess set.
func (a *Armies) ComputeWhiteLogOdds(colours *PieceColours) *[game.SquareCount]float64 {
	slope := colourLogOddsSlope
	if a.BoardModelSign != 0 {
		slope = supportingLogOddsSlope
	}
	logOdds := new([game.SquareCount]float64)
	matchBalance := 0
	for square, piece := range colours {
		if piece == nil {
			continue
		}
		logOdds[square] = slope * min(max(a.computeScore(piece), -1), 1)
		distance := min(floats.Distance(piece.histogram, a.White[:], 2), floats.Distance(piece.histogram, a.Black[:], 2))
		matchBalance += int(math.Copysign(1, maxArmyDistance-distance))
	}
	if matchBalance < 0 {
		return nil
	}
	return logOdds
}
