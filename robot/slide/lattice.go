package slide

import (
	"container/heap"
	"iter"
	"math"
	"slices"

	"boardwatch/game"
)

const (
	// latticeSpacing is the distance between nodes, in squares. The centres and edges of the squares are nodes.
	latticeSpacing = 1.0 / 8
	// connectionRadius is how far a route's exact start or end may be from its nearest node in the route, in squares.
	connectionRadius = 0.3
	// preferredMargin is the distance beyond the clearance that a route keeps where it can, in squares.
	preferredMargin = 0.1

	// A route costs 1 for each square of its length. offBoardCost is added off the playing area, marginCost within
	// preferredMargin of an obstacle, and blockerCost inside a movable one, with depthCost for each square of depth.
	offBoardCost = 1
	marginCost   = 1
	blockerCost  = 4
	depthCost    = 20

	noNode = -1
)

// lattice finds least-cost routes on an 8-connected grid of nodes. It reuses its buffers between searches.
type lattice struct {
	area                  Area
	origin                game.BoardPoint
	columnCount, rowCount int
	// The following slices are indexed by node. emptyCosts are the costs for each square of length with no obstacles,
	// and costs those with the current search's. A node that cannot be entered has an infinite cost.
	emptyCosts, costs []float64
	// routeCosts holds the cost of the best known route to each node, and parents that route's previous node.
	routeCosts []float64
	parents    []int
	queue      nodeQueue
	// expansionCount counts the nodes that all searches have expanded.
	expansionCount int
}

// routeGoal describes where a route may end.
type routeGoal struct {
	// estimateCost is a lower bound of the remaining cost from a point, including getFinalCost.
	estimateCost func(point game.BoardPoint) float64
	// getFinalCost returns the cost of ending at a node, or +Inf. nodeCost is the node's cost for each square of length.
	getFinalCost func(point game.BoardPoint, nodeCost float64) float64
}

func newLattice(area Area) *lattice {
	// A border of nodes outside the area makes bounds checks on neighbours unnecessary.
	origin := game.BoardPoint{
		(math.Floor(area.Min[0]/latticeSpacing) - 1) * latticeSpacing,
		(math.Floor(area.Min[1]/latticeSpacing) - 1) * latticeSpacing,
	}
	l := &lattice{
		area:        area,
		origin:      origin,
		columnCount: int(math.Ceil((area.Max[0]-origin[0])/latticeSpacing)) + 2,
		rowCount:    int(math.Ceil((area.Max[1]-origin[1])/latticeSpacing)) + 2,
	}
	nodeCount := l.columnCount * l.rowCount
	l.emptyCosts = make([]float64, nodeCount)
	l.costs = make([]float64, nodeCount)
	l.routeCosts = make([]float64, nodeCount)
	l.parents = make([]int, nodeCount)
	for node := range l.emptyCosts {
		switch point := l.getPoint(node); {
		case !area.ContainsPoint(point):
			l.emptyCosts[node] = math.Inf(1)
		case min(point[0], point[1]) < 0 || max(point[0], point[1]) > game.BoardSize:
			l.emptyCosts[node] = 1 + offBoardCost
		default:
			l.emptyCosts[node] = 1
		}
	}
	return l
}

func (l *lattice) getPoint(node int) game.BoardPoint {
	return game.BoardPoint{
		l.origin[0] + float64(node%l.columnCount)*latticeSpacing,
		l.origin[1] + float64(node/l.columnCount)*latticeSpacing,
	}
}

// iterateNodesWithin yields each node within radius of centre, and its distance from centre.
func (l *lattice) iterateNodesWithin(centre game.BoardPoint, radius float64) iter.Seq2[int, float64] {
	getIndex := func(axis int, offset float64) int {
		return int((centre[axis] + offset - l.origin[axis]) / latticeSpacing)
	}
	return func(yield func(int, float64) bool) {
		for row := max(getIndex(1, -radius), 0); row <= min(getIndex(1, radius), l.rowCount-1); row++ {
			for column := max(getIndex(0, -radius), 0); column <= min(getIndex(0, radius), l.columnCount-1); column++ {
				node := row*l.columnCount + column
				if distance := l.getPoint(node).Distance(centre); distance <= radius && !yield(node, distance) {
					return
				}
			}
		}
	}
}

func (l *lattice) setObstacles(obstacles []obstacle) {
	copy(l.costs, l.emptyCosts)
	for _, o := range obstacles {
		// With this radius, a diagonal edge between two nodes outside it stays outside the obstacle.
		radius := math.Hypot(o.radius, latticeSpacing/math.Sqrt2)
		for node, distance := range l.iterateNodesWithin(o.centre, radius+preferredMargin) {
			switch {
			case distance >= radius:
				l.costs[node] += marginCost * (1 - (distance-radius)/preferredMargin)
			case o.isFixed:
				l.costs[node] = math.Inf(1)
			default:
				l.costs[node] += blockerCost + depthCost*(radius-distance)
			}
		}
	}
}

// findRoute returns start and the nodes of the least-cost route to goal, or nil. It is an A* search. The route avoids
// the fixed obstacles, and may cross the others.
func (l *lattice) findRoute(start game.BoardPoint, obstacles []obstacle, goal routeGoal) []game.BoardPoint {
	l.beginSearch(start, obstacles, goal)
	bestNode := noNode
	bestCost := math.Inf(1)
	for len(l.queue) > 0 && l.queue[0].estimatedCost < bestCost {
		entry := l.queue.removeFirst()
		if entry.routeCost > l.routeCosts[entry.node] {
			continue // A cheaper route to the node was found after this entry was queued.
		}
		if cost := entry.routeCost + goal.getFinalCost(l.getPoint(entry.node), l.costs[entry.node]); cost < bestCost {
			bestNode = entry.node
			bestCost = cost
		}
		l.expandNode(entry.node, goal)
	}
	if bestNode == noNode {
		return nil
	}
	var route []game.BoardPoint
	for node := bestNode; node != noNode; node = l.parents[node] {
		route = append(route, l.getPoint(node))
	}
	route = append(route, start)
	slices.Reverse(route)
	return slices.Compact(route)
}

// beginSearch queues the nodes that a straight line from start can reach.
func (l *lattice) beginSearch(start game.BoardPoint, obstacles []obstacle, goal routeGoal) {
	l.setObstacles(obstacles)
	for node := range l.routeCosts {
		l.routeCosts[node] = math.Inf(1)
	}
	l.queue = l.queue[:0]
	for node, distance := range l.iterateNodesWithin(start, connectionRadius) {
		if !math.IsInf(l.costs[node], 1) && !hitsFixedObstacle(obstacles, start, l.getPoint(node)) {
			l.offerRoute(node, noNode, distance*l.costs[node], goal)
		}
	}
}

func (l *lattice) expandNode(node int, goal routeGoal) {
	l.expansionCount++
	width := l.columnCount
	for i, offset := range [...]int{-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1} {
		length := latticeSpacing
		if isDiagonal := i >= 4; isDiagonal {
			length *= math.Sqrt2
		}
		l.offerRoute(node+offset, node, l.routeCosts[node]+length*l.costs[node+offset], goal)
	}
}

// offerRoute queues node if routeCost is less than that of the best known route to it.
func (l *lattice) offerRoute(node, parent int, routeCost float64, goal routeGoal) {
	if routeCost >= l.routeCosts[node]-epsilon {
		return
	}
	l.routeCosts[node] = routeCost
	l.parents[node] = parent
	estimatedCost := routeCost + goal.estimateCost(l.getPoint(node))
	l.queue.add(queueEntry{node: node, routeCost: routeCost, estimatedCost: estimatedCost})
}

func hitsFixedObstacle(obstacles []obstacle, route ...game.BoardPoint) bool {
	return slices.ContainsFunc(obstacles, func(o obstacle) bool { return o.isFixed && o.blocks(route) })
}

type queueEntry struct {
	node                     int
	routeCost, estimatedCost float64
}

// nodeQueue is a min-heap by estimatedCost. add and removeFirst avoid the allocation that heap.Push and heap.Pop make.
type nodeQueue []queueEntry

func (q *nodeQueue) Len() int           { return len(*q) }
func (q *nodeQueue) Less(i, j int) bool { return (*q)[i].estimatedCost < (*q)[j].estimatedCost }
func (q *nodeQueue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *nodeQueue) Push(entry any)     { *q = append(*q, entry.(queueEntry)) }

// Pop removes the last entry without returning it: removeFirst has read it already.
func (q *nodeQueue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}

func (q *nodeQueue) add(entry queueEntry) {
	*q = append(*q, entry)
	heap.Fix(q, len(*q)-1)
}

func (q *nodeQueue) removeFirst() queueEntry {
	first := (*q)[0]
	heap.Pop(q)
	return first
}
