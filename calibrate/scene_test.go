package calibrate

import (
	"cmp"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"

	"boardwatch/camera"

	"gocv.io/x/gocv"
)

const sceneWidth, sceneHeight = 640, 480

// scene describes a generated frame of a board on a patterned table, with exactly known corners.
type scene struct {
	// corners are those of a camera without distortion.
	corners Corners
	// cameraShift moves the whole image, in pixels.
	cameraShift Point
	// squareCounts is the board's size, if not 8×8.
	squareCounts Point
	noBoard      bool
	plainTable   bool
	// tileSide is the side of the floor's tiles in squares, if the board lies on a chequered floor.
	tileSide float64
	// inlay gives the board a dark border with a light line around the squares.
	inlay bool
	// lineWidth is the width, in squares, of lines between the squares. They are dark unless hasLightLines.
	lineWidth     float64
	hasLightLines bool
	// isDiagram replaces the pieces with centred, symmetric glyphs.
	isDiagram bool
	// waveAmplitude is the displacement, in squares, of a roll-up board's lines.
	waveAmplitude float64
	// fisheyeAngle is the angle from the axis to the frame's corner, for an equidistant lens.
	fisheyeAngle float64
	// pieceHeight is the pieces' apparent height in squares. If it is 0 they are discs.
	pieceHeight float64
	// handPosition is the point that an arm reaches from the right, if not zero.
	handPosition Point
}

// newCorners takes x and y of each of the four corners.
func newCorners(coordinates ...float64) (corners Corners) {
	for i := range corners {
		corners[i] = newPoint(coordinates[2*i], coordinates[2*i+1])
	}
	return corners
}

var (
	tilted      = scene{corners: newCorners(150, 420, 500, 410, 450, 90, 200, 100)}
	wideAngle   = scene{corners: newCorners(-20, 520, 640, 500, 530, -10, 110, 10), fisheyeAngle: 1.25}
	darkLined   = tilted.with(func(s *scene) { s.lineWidth = 0.15 })
	lightLined  = darkLined.with(func(s *scene) { s.hasLightLines = true })
	small       = scene{corners: newCorners(260, 300, 384, 296, 376, 182, 260, 184), pieceHeight: 0.5}
	sceneCentre = getImageCentre(image.Pt(sceneWidth, sceneHeight))
)

// newSceneFromCamera returns the board as a camera at the given angles, in degrees, sees it.
func newSceneFromCamera(azimuth, elevation, roll float64) (s scene) {
	const distance = 17
	rotate := func(p Point, degrees float64) Point {
		sin, cos := math.Sincos(degrees * math.Pi / 180)
		return newPoint(p.X*cos-p.Y*sin, p.X*sin+p.Y*cos)
	}
	sinElevation, cosElevation := math.Sincos(elevation * math.Pi / 180)
	var extent Point
	for i, corner := range gridCorners {
		p := rotate(corner.subtract(newPoint(4, 4)), azimuth)
		s.corners[i] = rotate(newPoint(p.X, -p.Y*sinElevation).scale(1/(distance+p.Y*cosElevation)), roll)
		extent = newPoint(max(extent.X, math.Abs(s.corners[i].X)), max(extent.Y, math.Abs(s.corners[i].Y)))
	}
	for i, p := range s.corners {
		s.corners[i] = sceneCentre.add(p.scale(0.88 * min(sceneCentre.X/extent.X, sceneCentre.Y/extent.Y)))
	}
	s.pieceHeight = 1.2 * cosElevation
	return s
}

func (s scene) with(change func(*scene)) scene {
	change(&s)
	return s
}

// slideBoard returns the scene with the board moved along its own ranks and files.
func (s scene) slideBoard(offset Point) scene {
	grid := fitGrid(s.corners, lens{})
	for i := range s.corners {
		s.corners[i] = grid.ToFrame(gridCorners[i].add(offset))
	}
	return s
}

// applyLens moves a point radially from the centre, by a function of its angle from the axis.
func (s scene) applyLens(p Point, change func(float64) float64) Point {
	if s.fisheyeAngle == 0 {
		return p
	}
	p = p.subtract(sceneCentre)
	angle := s.fisheyeAngle * p.length() / sceneCentre.length()
	return sceneCentre.add(p.scale(change(angle) / angle))
}

// project returns the position in the frame of a point of the board.
func (s scene) project(onBoard Point) Point {
	return s.applyLens(fitGrid(s.corners, lens{}).ToFrame(onBoard).add(s.cameraShift), math.Atan)
}

func (s scene) projectCorners() (c Corners) {
	for i, corner := range gridCorners {
		c[i] = s.project(corner)
	}
	return c
}

// computeLevel returns the grey level at pixel p, which is at g in squares.
func (s scene) computeLevel(p, g Point) float64 {
	const dark, light = 60, 180
	getChequerLevel := func(g Point) float64 {
		return [2]float64{dark, light}[int(math.Floor(g.X)+math.Floor(g.Y))&1]
	}
	if s.waveAmplitude > 0 {
		g = g.add(newPoint(math.Sin(1.1*g.Y+0.5*g.X), math.Sin(1.3*g.X)).scale(s.waveAmplitude))
	}
	size := cmp.Or(s.squareCounts, newPoint(8, 8))
	outside := max(-g.X, -g.Y, g.X-size.X, g.Y-size.Y)
	switch offBoard := outside > 0.4 || s.noBoard; {
	case offBoard && s.tileSide > 0:
		return getChequerLevel(g.add(newPoint(0.3, 0.55)).scale(1 / s.tileSide))
	case offBoard && s.plainTable:
		return 110
	case offBoard:
		return 110 + 45*math.Sin(p.X/23+p.Y*p.Y/9000) + 25*math.Sin(p.Y/31)
	case outside > 0.1 && s.inlay:
		return dark
	case outside > 0:
		return light + 5
	}
	if s.lineWidth > 0 && min(math.Abs(g.X-math.Round(g.X)), math.Abs(g.Y-math.Round(g.Y))) < s.lineWidth/2 {
		if s.hasLightLines {
			return 240
		}
		return 20
	}
	square := newPoint(math.Floor(g.X), math.Floor(g.Y))
	inSquare := g.subtract(square)
	isGlyph := math.Abs(inSquare.X-0.5) < (0.85-inSquare.Y)/2 && inSquare.Y > 0.15
	isOccupied := square.Y < 2 || square.Y > 5
	if s.isDiagram && isOccupied && isGlyph {
		return 255 - 36*square.Y
	}
	if s.pieceHeight == 0 && !s.isDiagram && isOccupied && inSquare.distanceTo(newPoint(0.5, 0.62)) < 0.38 {
		return 225 - 24*square.Y
	}
	return getChequerLevel(g)
}

func (s scene) render() camera.Frame {
	toGrid := fitGrid(s.corners, lens{}).toFrame.pinhole.invert()
	frame := camera.Frame{Pix: make([]byte, 3*sceneWidth*sceneHeight), Width: sceneWidth, Height: sceneHeight}
	for i := range sceneWidth * sceneHeight {
		p := s.applyLens(newPoint(float64(i%sceneWidth), float64(i/sceneWidth)), math.Tan).subtract(s.cameraShift)
		a, b := p.add(newPoint(0.25, -0.25)), p.add(newPoint(-0.25, 0.25))
		grey := byte((s.computeLevel(a, toGrid.apply(a)) + s.computeLevel(b, toGrid.apply(b))) / 2)
		copy(frame.Pix[3*i:], []byte{grey, grey, grey})
	}
	mat, _ := frame.Mat()
	defer closeMats(&mat)
	if s.pieceHeight > 0 && !s.noBoard {
		s.drawPieces(&mat)
	}
	if s.handPosition != (Point{}) {
		width := s.project(s.handPosition).distanceTo(s.project(s.handPosition.add(newPoint(2, 0))))
		hand := roundPoint(s.project(s.handPosition))
		shoulder := roundPoint(s.project(s.handPosition.add(newPoint(12, 0))))
		camera.PanicOnError(gocv.Line(&mat, hand, shoulder, color.RGBA{R: 190, G: 140, B: 120}, int(width)))
	}
	return frame
}

// drawPieces draws the start position, from back to front.
func (s scene) drawPieces(mat *gocv.Mat) {
	random := rand.New(rand.NewPCG(3, 4))
	grid := fitGrid(s.corners, lens{})
	var bases []Point
	for i := range 32 {
		x := float64(i%8) + 0.4 + 0.2*random.Float64()
		y := float64((i/8+6)%8) + 0.4 + 0.2*random.Float64()
		bases = append(bases, newPoint(x, y))
	}
	slices.SortFunc(bases, func(a, b Point) int { return cmp.Compare(grid.ToFrame(a).Y, grid.ToFrame(b).Y) })
	for _, base := range bases {
		pixel := s.project(base)
		side := max(pixel.distanceTo(s.project(base.add(unitX))), pixel.distanceTo(s.project(base.add(unitY))))
		colour := color.RGBA{R: 230, G: 200, B: 140}
		if base.Y > 4 {
			colour = color.RGBA{R: 45, G: 25, B: 15}
		}
		bottom := roundPoint(pixel.subtract(newPoint(0, 0.1*side)))
		top := roundPoint(pixel.subtract(newPoint(0, 0.8*s.pieceHeight*side)))
		camera.PanicOnError(gocv.Line(mat, bottom, top, colour, int(0.42*side)))
	}
}

// pasteFrame copies the part of source within bounds to destination, moved by offset.
func pasteFrame(destination, source camera.Frame, bounds image.Rectangle, offset image.Point) {
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		row := source.Pix[3*(y*source.Width+bounds.Min.X):][:3*bounds.Dx()]
		copy(destination.Pix[3*((y+offset.Y)*destination.Width+bounds.Min.X+offset.X):], row)
	}
}

// newClutteredFrame returns a frame of overlapping grey rectangles.
func newClutteredFrame(width, height int) camera.Frame {
	const pixelsPerRectangle, maxSide = 1000, 80
	random := rand.New(rand.NewPCG(5, 6))
	frame := camera.Frame{Pix: make([]byte, 3*width*height), Width: width, Height: height}
	mat, _ := frame.Mat()
	defer closeMats(&mat)
	for range width * height / pixelsPerRectangle {
		origin := image.Pt(random.IntN(width), random.IntN(height))
		bounds := image.Rectangle{Max: image.Pt(1+random.IntN(maxSide), 1+random.IntN(maxSide))}.Add(origin)
		level := uint8(random.IntN(256))
		camera.PanicOnError(gocv.Rectangle(&mat, bounds, color.RGBA{R: level, G: level, B: level}, int(gocv.Filled)))
	}
	return frame
}

func roundPoint(p Point) image.Point { return image.Pt(int(math.Round(p.X)), int(math.Round(p.Y))) }

// applySpotlight passes each level to relight, with the pixel's nearness to spot from 0 to 1.
func applySpotlight(
	frame camera.Frame, spot Point, radius float64, relight func(level, nearness float64) float64,
) camera.Frame {
	for i := range frame.Width * frame.Height {
		offset := newPoint(float64(i%frame.Width), float64(i/frame.Width)).subtract(spot).scale(1 / radius)
		nearness := math.Exp(-offset.dot(offset) / 2)
		for k := 3 * i; k < 3*i+3; k++ {
			frame.Pix[k] = byte(min(255, relight(float64(frame.Pix[k]), nearness)))
		}
	}
	return frame
}

func applyBlur(frame camera.Frame, sigma float64) camera.Frame {
	mat, _ := frame.Mat()
	defer closeMats(&mat)
	camera.PanicOnError(gocv.GaussianBlur(mat, &mat, image.Point{}, sigma, sigma, gocv.BorderReplicate))
	return frame
}
