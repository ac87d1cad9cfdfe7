package calibrate

import (
	"image"
	"math"
)

// Point is a position or a vector: in pixels in an image, and in squares on a grid.
type Point struct{ X, Y float64 }

var (
	unitX = Point{X: 1}
	unitY = Point{Y: 1}
)

func newPoint(x, y float64) Point { return Point{X: x, Y: y} }

func toPoint(p image.Point) Point { return newPoint(float64(p.X), float64(p.Y)) }

// getImageCentre returns the centre of an image whose pixel centres have integer coordinates.
func getImageCentre(size image.Point) Point {
	return toPoint(size).subtract(newPoint(1, 1)).scale(0.5)
}

func (p Point) add(q Point) Point          { return newPoint(p.X+q.X, p.Y+q.Y) }
func (p Point) subtract(q Point) Point     { return newPoint(p.X-q.X, p.Y-q.Y) }
func (p Point) scale(factor float64) Point { return newPoint(p.X*factor, p.Y*factor) }
func (p Point) cross(q Point) float64      { return p.X*q.Y - p.Y*q.X }
func (p Point) dot(q Point) float64        { return p.X*q.X + p.Y*q.Y }
func (p Point) distanceTo(q Point) float64 { return p.subtract(q).length() }
func (p Point) length() float64            { return math.Sqrt(p.dot(p)) }
func (p Point) swapAxes() Point            { return newPoint(p.Y, p.X) }
func (p Point) normalize() Point           { return p.scale(1 / p.length()) }

func (p Point) isOutside(size image.Point) bool {
	return p.X < 0 || p.Y < 0 || p.X > float64(size.X) || p.Y > float64(size.Y)
}
