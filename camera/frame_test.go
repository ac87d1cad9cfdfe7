package camera

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFrame_MatAliasesPix(t *testing.T) {
	frame := Frame{Pix: make([]byte, 4*2*3), Width: 4, Height: 2}
	mat, err := frame.Mat()
	require.NoError(t, err)
	defer mat.Close()
	frame.Pix[len(frame.Pix)-1] = 7
	assert.Equal(t, []int{2, 4}, mat.Size())
	assert.EqualValues(t, 7, mat.GetVecbAt(1, 3)[2])
}

func TestFrame_MatRejectsInconsistentSize(t *testing.T) {
	for name, frame := range map[string]Frame{
		"empty":    {},
		"short":    {Pix: make([]byte, 11), Width: 2, Height: 2},
		"long":     {Pix: make([]byte, 13), Width: 2, Height: 2},
		"negative": {Pix: make([]byte, 12), Width: -2, Height: -2},
		"overflow": {Pix: make([]byte, 3), Width: math.MaxInt, Height: math.MaxInt},
	} {
		_, err := frame.Mat()
		assert.Error(t, err, name)
	}
}
