package robot

import (
	"math"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/r3"
)

// boardCorners are the outer corners of a1, h1, h8 and a8, in squares.
var boardCorners = [4]game.BoardPoint{
	{0, 0}, {squaresPerSide, 0}, {squaresPerSide, squaresPerSide}, {0, squaresPerSide},
}

// transform is the similarity transform from the board's frame to the arm's frame.
type transform struct {
	// Origin is a1's outer corner.
	Origin message.ArmPoint `json:"origin"`
	// File is the vector of one square towards h1, Rank that of one square towards a8, and Up that of one millimetre
	// away from the board.
	File message.ArmPoint `json:"file"`
	Rank message.ArmPoint `json:"rank"`
	Up   message.ArmPoint `json:"up"`
}

// addScaled returns point + factor·vector.
func addScaled(point message.ArmPoint, factor float64, vector message.ArmPoint) message.ArmPoint {
	return message.ArmPoint(r3.Add(r3.Vec(point), r3.Scale(factor, r3.Vec(vector))))
}

// roundMM rounds to a tenth of a millimetre. Adding zero turns -0 into 0.
func roundMM(mm float64) float64 { return math.Round(mm*10)/10 + 0 }

// apply returns the arm's coordinates of a point heightMM above the board.
func (t transform) apply(point game.BoardPoint, heightMM float64) message.ArmPoint {
	onBoard := addScaled(addScaled(t.Origin, point[0], t.File), point[1], t.Rank)
	return addScaled(onBoard, heightMM, t.Up)
}

// projectToBoard returns the board coordinates of point's projection onto the board's plane.
func (t transform) projectToBoard(point message.ArmPoint) game.BoardPoint {
	offset := r3.Sub(r3.Vec(point), r3.Vec(t.Origin))
	project := func(axis r3.Vec) float64 { return r3.Dot(offset, axis) / r3.Dot(axis, axis) }
	return game.BoardPoint{project(r3.Vec(t.File)), project(r3.Vec(t.Rank))}
}

// getSquareMM returns the side of a square as the arm measures it.
func (t transform) getSquareMM() float64 { return r3.Norm(r3.Vec(t.File)) }

// changeArmFrame expresses t, which lies in the board's plane, in a new arm frame. oldBoard and newBoard are the
// transforms of the same board in the old and the new arm frame.
func (t transform) changeArmFrame(oldBoard, newBoard transform) transform {
	convert := func(point game.BoardPoint) message.ArmPoint {
		return newBoard.apply(oldBoard.projectToBoard(t.apply(point, 0)), 0)
	}
	origin := convert(game.BoardPoint{0, 0})
	return transform{
		Origin: origin,
		File:   addScaled(convert(game.BoardPoint{1, 0}), -1, origin),
		Rank:   addScaled(convert(game.BoardPoint{0, 1}), -1, origin),
		Up:     newBoard.Up,
	}
}

// refitAfterBoardShift returns the transform of a board that has moved on the table. oldCorners are the former
// locations of boardCorners, in the moved board's frame. ok is false if no rigid motion in the plane explains them.
func (t transform) refitAfterBoardShift(oldCorners [4]game.BoardPoint) (shifted transform, ok bool) {
	const maxResidualSquares, maxScaleError = 0.15, 0.025
	var pairs []pointPair
	for i, corner := range boardCorners {
		pairs = append(pairs, pointPair{board: oldCorners[i], arm: t.apply(corner, 0)})
	}
	shifted = fitTransform(pairs)
	shifted.Up = t.Up
	squareMM := t.getSquareMM()
	ok = floats.Max(shifted.computeResiduals(pairs)) <= maxResidualSquares*squareMM &&
		math.Abs(shifted.getSquareMM()/squareMM-1) <= maxScaleError
	return shifted, ok
}

// computeResiduals returns the error of t at each pair, in millimetres.
func (t transform) computeResiduals(pairs []pointPair) []float64 {
	residuals := make([]float64, len(pairs))
	for i, pair := range pairs {
		residuals[i] = t.apply(pair.board, 0).Distance(pair.arm)
	}
	return residuals
}

// pointPair is one point in both frames.
type pointPair struct {
	board game.BoardPoint
	arm   message.ArmPoint
}

// centrePairs returns the pairs' mean, and their coordinates minus that mean as matrices with a row for each pair.
func centrePairs(pairs []pointPair) (board, arm *mat.Dense, mean pointPair) {
	count := float64(len(pairs))
	for _, pair := range pairs {
		mean.board[0] += pair.board[0] / count
		mean.board[1] += pair.board[1] / count
		mean.arm = addScaled(mean.arm, 1/count, pair.arm)
	}
	board = mat.NewDense(len(pairs), 2, nil)
	arm = mat.NewDense(len(pairs), 3, nil)
	for i, pair := range pairs {
		board.SetRow(i, []float64{pair.board[0] - mean.board[0], pair.board[1] - mean.board[1]})
		arm.SetRow(i, []float64{pair.arm.X - mean.arm.X, pair.arm.Y - mean.arm.Y, pair.arm.Z - mean.arm.Z})
	}
	return board, arm, mean
}

// fitTransform returns the least-squares similarity transform, or the zero value if the SVD fails. With no shear, four
// points are enough to expose a wrong one. Up follows the right-hand rule.
func fitTransform(pairs []pointPair) transform {
	board, arm, mean := centrePairs(pairs)
	var covariance mat.Dense
	covariance.Mul(arm.T(), board)
	var svd mat.SVD
	if !svd.Factorize(&covariance, mat.SVDThin) {
		return transform{}
	}
	var u, v, axes mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	axes.Mul(&u, v.T())
	fileAxis := r3.Vec{X: axes.At(0, 0), Y: axes.At(1, 0), Z: axes.At(2, 0)}
	rankAxis := r3.Vec{X: axes.At(0, 1), Y: axes.At(1, 1), Z: axes.At(2, 1)}
	scale := floats.Sum(svd.Values(nil)) / math.Pow(mat.Norm(board, 2), 2)
	fitted := transform{
		File: message.ArmPoint(r3.Scale(scale, fileAxis)),
		Rank: message.ArmPoint(r3.Scale(scale, rankAxis)),
		Up:   message.ArmPoint(r3.Cross(fileAxis, rankAxis)),
	}
	fitted.Origin = addScaled(mean.arm, -1, fitted.apply(mean.board, 0))
	return fitted
}
