// Package slide plans collision-free paths for a magnet that drags pieces among other pieces. A piece is a disc, and
// all lengths are in squares. Where a gap is too narrow, the discs that block it move aside and back.
package slide

import (
	"errors"
	"math"
	"slices"

	"boardwatch/game"
)

const (
	// maxBlockerDepth limits the recursion in which a blocker has blockers of its own.
	maxBlockerDepth = 4
	// maxRouteAttempts limits how many routes are tried for one path, each avoiding a blocker that could not be moved.
	maxRouteAttempts = 4
	// maxExpansionCount limits the work of one Planner, which runs between two frames.
	maxExpansionCount = 1_000_000
	// maxHomeOffset is how far from its Home a disc can be while it still counts as on its square.
	maxHomeOffset = 0.36
	// leaveHomeCost is the cost of putting a blocker further than that, in squares of length.
	leaveHomeCost = 2
	// asideMargin is the distance beyond the clearance between a blocker that has moved aside and the path.
	asideMargin = 0.03
	// noDisc is the index of no disc.
	noDisc = -1
)

// ErrNoPath means that no path was found, even by moving blockers aside.
var ErrNoPath = errors.New("no collision-free path")

// Disc is the base of a piece.
type Disc struct {
	Centre game.BoardPoint
	Radius float64
	// Home is the centre of the disc's square or slot.
	Home game.BoardPoint
	// IsAnchored means that only its own Move may change the disc's location for good.
	IsAnchored bool
}

// Role is the purpose of a Path.
type Role int

// The values of Role.
const (
	// RoleMove is the requested move.
	RoleMove Role = iota
	// RoleRecentre moves a disc that overlaps the destination towards its Home, where it stays.
	RoleRecentre
	// RoleAside moves a blocker out of the way, and RoleBack returns it along the same route.
	RoleAside
	RoleBack
)

// Path drags one disc along straight lines. It keeps the clearance from every other disc. The exception is a disc that
// is nearer than that at the path's start or end: the path comes no nearer to it than there.
type Path struct {
	DiscIndex int
	Role      Role
	// Route has at least two points.
	Route []game.BoardPoint
}

// Planner plans a sequence of moves, and tracks the discs' locations through it.
type Planner struct {
	discs     []Disc
	clearance float64
	lattice   *lattice
	// paths are those of the current call of Move.
	paths []Path
}

// checkpoint is a state to which a Planner can return.
type checkpoint struct {
	discs     []Disc
	pathCount int
}

// corridor is the space that a disc is about to sweep.
type corridor struct {
	discIndex int
	route     []game.BoardPoint
}

// NewPlanner returns a planner for a copy of discs. clearance is the least gap between a moving disc and any other.
func NewPlanner(discs []Disc, area Area, clearance float64) *Planner {
	return &Planner{discs: slices.Clone(discs), clearance: clearance, lattice: newLattice(area)}
}

// Move returns the paths that take a disc to destination, which becomes its Home. isAnchored is its new
// Disc.IsAnchored. There are no paths if it is there already. The only error is ErrNoPath, which changes nothing.
func (p *Planner) Move(discIndex int, destination game.BoardPoint, isAnchored bool) ([]Path, error) {
	p.paths = nil
	before := p.saveCheckpoint()
	if !p.moveDisc(discIndex, destination, nil) {
		p.restoreCheckpoint(before)
		return nil, ErrNoPath
	}
	p.discs[discIndex].Home = destination
	p.discs[discIndex].IsAnchored = isAnchored
	return p.paths, nil
}

// moveDisc moves a disc to destination for good. waiting holds the start and destination of each disc whose own move
// waits for this one.
func (p *Planner) moveDisc(discIndex int, destination game.BoardPoint, waiting []corridor) (ok bool) {
	start := p.discs[discIndex].Centre
	if start.Distance(destination) < epsilon {
		return true
	}
	role := RoleMove
	if len(waiting) > 0 {
		role = RoleRecentre
	}
	waiting = append(slices.Clip(waiting), corridor{discIndex: discIndex, route: []game.BoardPoint{start, destination}})
	if !p.lattice.area.ContainsPoint(destination) || !p.vacateDestination(waiting) {
		return false
	}
	firstAside := len(p.paths)
	route := p.findClearRoute(discIndex, nil, func(obstacles []obstacle) []game.BoardPoint {
		return p.findRouteTo(start, destination, obstacles)
	})
	if route == nil {
		return false
	}
	asidePaths := p.paths[firstAside:]
	p.addPath(discIndex, role, route)
	// The blockers' routes avoided the destination, so in reverse order each is as free as it was before.
	for _, aside := range slices.Backward(asidePaths) {
		back := slices.Clone(aside.Route)
		slices.Reverse(back)
		p.addPath(aside.DiscIndex, RoleBack, back)
	}
	return true
}

// vacateDestination recentres the discs that overlap the destination of the last of waiting.
func (p *Planner) vacateDestination(waiting []corridor) (ok bool) {
	last := waiting[len(waiting)-1]
	for i := range p.discs {
		if i == last.discIndex || p.discs[i].Centre.Distance(last.route[1]) >= p.getSeparation(i, last.discIndex) {
			continue
		}
		if p.discs[i].IsAnchored || len(waiting) > maxBlockerDepth {
			return false
		}
		point, found := p.findPointNearHome(i, waiting)
		if !found || !p.moveDisc(i, point, waiting) {
			return false
		}
	}
	return true
}

// findPointNearHome returns the node nearest to a disc's Home that is clear of each start and destination in waiting.
func (p *Planner) findPointNearHome(discIndex int, waiting []corridor) (best game.BoardPoint, found bool) {
	bestDistance := math.Inf(1)
	for node, distance := range p.lattice.iterateNodesWithin(p.discs[discIndex].Home, maxHomeOffset) {
		point := p.lattice.getPoint(node)
		overlaps := func(c corridor) bool {
			return min(point.Distance(c.route[0]), point.Distance(c.route[1])) < p.getSeparation(discIndex, c.discIndex)
		}
		if distance < bestDistance && p.lattice.area.ContainsPoint(point) && !slices.ContainsFunc(waiting, overlaps) {
			best = point
			bestDistance = distance
		}
	}
	return best, !math.IsInf(bestDistance, 1)
}

// findClearRoute returns a route for a disc from findRoute, after it has moved the route's blockers aside. corridors
// are those of the discs that wait for this one, starting with the requested move. If it returns nil, it has changed
// nothing.
func (p *Planner) findClearRoute(
	discIndex int, corridors []corridor, findRoute func([]obstacle) []game.BoardPoint,
) []game.BoardPoint {
	before := p.saveCheckpoint()
	obstacles := p.listObstacles(discIndex, corridors)
	for range maxRouteAttempts {
		if p.lattice.expansionCount > maxExpansionCount {
			return nil
		}
		route := findRoute(obstacles)
		if route == nil || hitsFixedObstacle(obstacles, route...) {
			return nil
		}
		immovableIndex := p.clearCorridor(append(slices.Clip(corridors), corridor{discIndex: discIndex, route: route}))
		if immovableIndex == noDisc {
			return route
		}
		p.restoreCheckpoint(before)
		obstacles[immovableIndex].isFixed = true
	}
	return nil
}

// clearCorridor moves every disc out of the last of corridors. It returns one that cannot be moved, or noDisc. One pass
// is enough, because no disc that moves stops in any of corridors.
func (p *Planner) clearCorridor(corridors []corridor) (immovableIndex int) {
	last := corridors[len(corridors)-1]
	for i := range p.discs {
		blocker := obstacle{centre: p.discs[i].Centre, radius: p.getSeparation(i, last.discIndex)}
		if i == last.discIndex || !blocker.blocks(last.route) {
			continue
		}
		route := p.findClearRoute(i, corridors, func(obstacles []obstacle) []game.BoardPoint {
			return p.findRouteAside(i, corridors, obstacles)
		})
		if route == nil {
			return i
		}
		p.addPath(i, RoleAside, route)
	}
	return noDisc
}

// listObstacles returns an obstacle for each disc, by index, as the disc at discIndex meets it. That disc's own is
// remote. For a blocker, a last obstacle stands for the moved disc at its destination.
func (p *Planner) listObstacles(discIndex int, corridors []corridor) []obstacle {
	const remote = 1e6
	obstacles := make([]obstacle, len(p.discs), len(p.discs)+1)
	for i, disc := range p.discs {
		isFixed := len(corridors) >= maxBlockerDepth || !p.lattice.area.ContainsPoint(disc.Centre)
		obstacles[i] = obstacle{centre: disc.Centre, radius: p.getSeparation(i, discIndex), isFixed: isFixed}
	}
	obstacles[discIndex] = obstacle{centre: game.BoardPoint{remote, remote}}
	if len(corridors) == 0 {
		return obstacles
	}
	for _, c := range corridors {
		obstacles[c.discIndex].isFixed = true
	}
	move := corridors[0]
	return append(obstacles, obstacle{
		centre:  move.route[len(move.route)-1],
		radius:  p.getSeparation(move.discIndex, discIndex),
		isFixed: true,
	})
}

// findRouteTo returns the straight line to destination if it is free, and otherwise the least-cost route, or nil.
func (p *Planner) findRouteTo(start, destination game.BoardPoint, obstacles []obstacle) []game.BoardPoint {
	line := []game.BoardPoint{start, destination}
	isBlocked := slices.ContainsFunc(obstacles, func(o obstacle) bool { return o.blocks(line) })
	if !isBlocked && p.lattice.area.containsSegment(start, destination) {
		return line
	}
	route := p.lattice.findRoute(start, obstacles, routeGoal{
		estimateCost: destination.Distance,
		getFinalCost: func(point game.BoardPoint, nodeCost float64) float64 {
			distance := point.Distance(destination)
			if distance > connectionRadius || hitsFixedObstacle(obstacles, point, destination) {
				return math.Inf(1)
			}
			return distance * nodeCost
		},
	})
	if route == nil {
		return nil
	}
	return simplifyRoute(slices.Compact(append(route, destination)), obstacles, p.lattice.area)
}

// findRouteAside returns the least-cost route that takes a disc out of all corridors, or nil.
func (p *Planner) findRouteAside(discIndex int, corridors []corridor, obstacles []obstacle) []game.BoardPoint {
	disc := p.discs[discIndex]
	route := p.lattice.findRoute(disc.Centre, obstacles, routeGoal{
		estimateCost: func(game.BoardPoint) float64 { return 0 },
		getFinalCost: func(point game.BoardPoint, nodeCost float64) float64 {
			for _, c := range corridors {
				if measureRouteDistance(point, c.route) < p.getSeparation(discIndex, c.discIndex)+asideMargin {
					return math.Inf(1)
				}
			}
			if point.Distance(disc.Home) > maxHomeOffset {
				return nodeCost + leaveHomeCost
			}
			return nodeCost
		},
	})
	if route == nil {
		return nil
	}
	return simplifyRoute(route, obstacles, p.lattice.area)
}

// getSeparation returns the least distance between the centres of two discs that keeps the clearance.
func (p *Planner) getSeparation(firstIndex, secondIndex int) float64 {
	return p.discs[firstIndex].Radius + p.discs[secondIndex].Radius + p.clearance
}

func (p *Planner) addPath(discIndex int, role Role, route []game.BoardPoint) {
	p.paths = append(p.paths, Path{DiscIndex: discIndex, Role: role, Route: route})
	p.discs[discIndex].Centre = route[len(route)-1]
}

func (p *Planner) saveCheckpoint() checkpoint {
	return checkpoint{discs: slices.Clone(p.discs), pathCount: len(p.paths)}
}

func (p *Planner) restoreCheckpoint(saved checkpoint) {
	copy(p.discs, saved.discs)
	p.paths = p.paths[:saved.pathCount]
}
