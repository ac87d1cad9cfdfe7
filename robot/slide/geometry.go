package slide

import (
	"math"

	"boardwatch/game"
)

// epsilon absorbs rounding errors in distances, in squares.
const epsilon = 1e-9

// Area is the region in which the magnet can travel.
type Area struct {
	// Min and Max are opposite corners of a bounding box. Time and memory grow with its size.
	Min, Max game.BoardPoint
	// Contains, if not nil, restricts the area further.
	Contains func(game.BoardPoint) bool
}

// ContainsPoint reports whether the magnet can reach point.
func (a Area) ContainsPoint(point game.BoardPoint) bool {
	for axis := range point {
		if point[axis] < a.Min[axis]-epsilon || point[axis] > a.Max[axis]+epsilon {
			return false
		}
	}
	return a.Contains == nil || a.Contains(point)
}

// containsSegment samples the segment, because the area need not be convex.
func (a Area) containsSegment(start, end game.BoardPoint) bool {
	stepCount := math.Ceil(start.Distance(end) / latticeSpacing)
	for step := 1.0; step <= stepCount; step++ {
		if !a.ContainsPoint(interpolate(start, end, step/stepCount)) {
			return false
		}
	}
	return true
}

// obstacle is a circle that the centre of the moving disc should not enter.
type obstacle struct {
	centre game.BoardPoint
	// radius is the sum of both discs' radii and the clearance.
	radius float64
	// isFixed means that the obstacle cannot be moved aside.
	isFixed bool
}

// blocks reports whether route enters o. A route that starts inside o may leave it on its first segment, provided that
// it comes no nearer.
func (o obstacle) blocks(route []game.BoardPoint) bool {
	limit := min(o.radius, o.centre.Distance(route[0]))
	for i := 1; i < len(route); i++ {
		if measureSegmentDistance(o.centre, route[i-1], route[i]) < limit-epsilon {
			return true
		}
		limit = o.radius
	}
	return false
}

func interpolate(start, end game.BoardPoint, fraction float64) game.BoardPoint {
	return game.BoardPoint{start[0] + fraction*(end[0]-start[0]), start[1] + fraction*(end[1]-start[1])}
}

// measureSegmentDistance returns the distance from point to the nearest point between start and end.
func measureSegmentDistance(point, start, end game.BoardPoint) float64 {
	dx := end[0] - start[0]
	dy := end[1] - start[1]
	fraction := ((point[0]-start[0])*dx + (point[1]-start[1])*dy) / max(dx*dx+dy*dy, epsilon*epsilon)
	return point.Distance(interpolate(start, end, min(max(fraction, 0), 1)))
}

// measureRouteDistance returns the distance from point to the nearest point of route.
func measureRouteDistance(point game.BoardPoint, route []game.BoardPoint) float64 {
	distance := math.Inf(1)
	for i := 1; i < len(route); i++ {
		distance = min(distance, measureSegmentDistance(point, route[i-1], route[i]))
	}
	return distance
}

// simplifyRoute replaces runs of segments with straight lines. A line is no nearer to any obstacle than the run that it
// replaces, unless it keeps preferredMargin from that obstacle.
func simplifyRoute(route []game.BoardPoint, obstacles []obstacle, area Area) []game.BoardPoint {
	simplified := []game.BoardPoint{route[0]}
	limits := make([]float64, len(obstacles))
	for anchor := 0; anchor < len(route)-1; {
		for i, o := range obstacles {
			limits[i] = o.radius + preferredMargin
		}
		farthest := anchor + 1
		for end := anchor + 1; end < len(route); end++ {
			isAllowed := true
			for i, o := range obstacles {
				limits[i] = min(limits[i], measureSegmentDistance(o.centre, route[end-1], route[end]))
				isAllowed = isAllowed && measureSegmentDistance(o.centre, route[anchor], route[end]) >= limits[i]-epsilon
			}
			if isAllowed && area.containsSegment(route[anchor], route[end]) {
				farthest = end
			}
		}
		simplified = append(simplified, route[farthest])
		anchor = farthest
	}
	return simplified
}
