package calibrate

import (
	"image"
	"math"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
)

// lineConstraint states that a point of the board's plane projects onto a line in the image. An edge
// gives one constraint, and a corner two.
type lineConstraint struct {
	onBoard Point
	// The line passes through point, perpendicular to the unit vector normal.
	point, normal Point
}

// computeResidual returns the signed distance in pixels from the projected point to the constraint's line.
func (p projection) computeResidual(constraint lineConstraint) float64 {
	return p.apply(constraint.onBoard).subtract(constraint.point).dot(constraint.normal)
}

func (p projection) computeAbsoluteResiduals(constraints []lineConstraint) []float64 {
	residuals := make([]float64, len(constraints))
	for i, constraint := range constraints {
		residuals[i] = math.Abs(p.computeResidual(constraint))
	}
	return residuals
}

// computeRobustMeanResidual returns the mean residual in squares. The largest residuals are capped,
// because they may be outliers.
func (p projection) computeRobustMeanResidual(constraints []lineConstraint) float64 {
	const capQuantile = 0.85
	residuals := p.computeAbsoluteResiduals(constraints)
	limit := computeQuantile(residuals, capQuantile)
	var residualSum, sideSum float64
	for i, constraint := range constraints {
		pixel := p.apply(constraint.onBoard)
		width := pixel.distanceTo(p.apply(constraint.onBoard.add(unitX)))
		height := pixel.distanceTo(p.apply(constraint.onBoard.add(unitY)))
		residualSum += min(residuals[i], limit)
		sideSum += max(width, height)
	}
	return residualSum / sideSum
}

// The indexes of an optimisation's parameters. The first eight are elements of the homography.
const (
	perspectiveXParameter = 6 + iota
	perspectiveYParameter
	barrelParameter
	lensCentreXParameter
	lensCentreYParameter
	lensShapeParameter
)

// The numbers of leading parameters that an optimisation may change.
const (
	poseParameterCount          = barrelParameter
	poseAndBarrelParameterCount = barrelParameter + 1
	fullParameterCount          = lensShapeParameter + 1
)

// applyStep returns the projection with its leading parameters changed by step. The lens parameters
// are in units of imageRadius.
func (p projection) applyStep(step []float64, imageRadius float64) projection {
	var d [fullParameterCount]float64
	copy(d[:], step)
	result := p.transformBoard(homography{1 + d[0], d[1], d[2], d[3], 1 + d[4], d[5], d[6], d[7], 1})
	result.lens = lens{
		centre: p.lens.centre.add(newPoint(d[lensCentreXParameter], d[lensCentreYParameter]).scale(imageRadius)),
		barrel: p.lens.barrel + d[barrelParameter]/(imageRadius*imageRadius),
		shape:  p.lens.shape + d[lensShapeParameter],
	}
	return result
}

// optimizeGaussNewton fits the first parameterCount parameters to the constraints by iteratively
// reweighted least squares.
func (p projection) optimizeGaussNewton(
	constraints []lineConstraint, imageSize image.Point, parameterCount int,
) projection {
	const maxIterations, convergedPixels = 8, 0.05
	imageCentre := getImageCentre(imageSize)
	imageRadius := imageCentre.length()
	for range maxIterations {
		step, ok := p.solveStep(constraints, imageCentre, parameterCount)
		if !ok {
			break
		}
		next := p.applyStep(step, imageRadius)
		maxChange := 0.0
		for _, constraint := range constraints {
			maxChange = max(maxChange, math.Abs(next.computeResidual(constraint)-p.computeResidual(constraint)))
		}
		// A huge or NaN step means that the constraints are nearly collinear.
		if !(maxChange < imageRadius) {
			break
		}
		p = next
		if maxChange < convergedPixels {
			break
		}
	}
	return p
}

// solveStep solves the normal equations for one Gauss-Newton step. It fails if they are singular.
func (p projection) solveStep(
	constraints []lineConstraint, imageCentre Point, parameterCount int,
) (step []float64, ok bool) {
	// Priors fix what the constraints leave undetermined. Each of these costs as much as a typical
	// residual: the lens centre's offset as a fraction of the image radius, the lens shape, and the
	// change of perspective.
	const centreSigma, shapeSigma, perspectiveSigma = 0.02, 0.1, 0.05
	const priorCount, differenceStep = 5, 1e-6
	imageRadius := imageCentre.length()
	sigmas := estimateSigmas(p.computeAbsoluteResiduals(constraints))
	computeCosts := func(costs, change []float64) {
		candidate := p.applyStep(change, imageRadius)
		for i, constraint := range constraints {
			costs[i] = candidate.computeResidual(constraint) / sigmas[i]
		}
		centreOffset := candidate.lens.centre.subtract(imageCentre).scale(1 / (centreSigma * imageRadius))
		copy(costs[len(constraints):], []float64{
			centreOffset.X,
			centreOffset.Y,
			candidate.lens.shape / shapeSigma,
			change[perspectiveXParameter] / perspectiveSigma,
			change[perspectiveYParameter] / perspectiveSigma,
		})
	}
	costs := make([]float64, len(constraints)+priorCount)
	noChange := make([]float64, parameterCount)
	computeCosts(costs, noChange)
	jacobian := mat.NewDense(len(costs), parameterCount, nil)
	fd.Jacobian(jacobian, computeCosts, noChange, &fd.JacobianSettings{OriginValue: costs, Step: differenceStep})

	var hessian mat.Dense
	var gradient, solution mat.VecDense
	hessian.Mul(jacobian.T(), jacobian)
	gradient.MulVec(jacobian.T(), mat.NewVecDense(len(costs), costs))
	if solution.SolveVec(&hessian, &gradient) != nil {
		return nil, false
	}
	solution.ScaleVec(-1, &solution)
	return solution.RawVector().Data, true
}

// estimateSigmas returns the standard deviation to assume for each absolute residual. It grows with
// the residual, as in a Cauchy loss, so that outliers have little weight.
func estimateSigmas(residuals []float64) []float64 {
	const sigmaPerMedian, minSigmaPixels, cauchyScale = 1.5, 0.1, 2.5
	inlierSigma := max(sigmaPerMedian*computeQuantile(residuals, 0.5), minSigmaPixels)
	sigmas := make([]float64, len(residuals))
	for i, residual := range residuals {
		sigmas[i] = math.Hypot(inlierSigma, residual/cauchyScale)
	}
	return sigmas
}

// optimizeWithOptionalLens fits the projection, and gives it a lens only if barrel distortion about
// the image's centre explains much of the residual. It does not explain the waves of a roll-up board.
func (p projection) optimizeWithOptionalLens(constraints []lineConstraint, imageSize image.Point) projection {
	const minConstraintCount, minResidualSquares = 28, 0.005
	// An ordinary lens moves the image's corners inwards by less than this fraction.
	const minCornerDistortion = 0.05
	if len(constraints) < minConstraintCount {
		return p.optimizeGaussNewton(constraints, imageSize, poseParameterCount)
	}
	withoutLens := projection{pinhole: p.pinhole}.optimizeGaussNewton(constraints, imageSize, poseParameterCount)
	residual := withoutLens.computeRobustMeanResidual(constraints)
	if residual < minResidualSquares {
		return withoutLens
	}
	p.lens = lens{centre: getImageCentre(imageSize), barrel: p.lens.barrel}
	withLens := p.optimizeGaussNewton(constraints, imageSize, poseAndBarrelParameterCount)
	// With fewer constraints, a lens explains more of the residual by chance.
	const asymptoticRatio, overfitAllowance = 0.85, 10
	maxResidualRatio := asymptoticRatio - overfitAllowance/float64(len(constraints))
	cornerDistortion := withLens.lens.barrel * p.lens.centre.dot(p.lens.centre)
	if cornerDistortion > minCornerDistortion &&
		withLens.computeRobustMeanResidual(constraints) < maxResidualRatio*residual {
		return withLens.optimizeGaussNewton(constraints, imageSize, fullParameterCount)
	}
	return withoutLens
}
