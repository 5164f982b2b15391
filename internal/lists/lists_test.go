package lists

import (
	"slices"
	"strconv"
	"testing"
)

func isEven(n int) bool { return n%2 == 0 }

func TestFilterLeavesItsInputUnchanged(t *testing.T) {
	items := []int{1, 2, 3, 4}
	got := Filter(items, isEven)
	if !slices.Equal(got, []int{2, 4}) || !slices.Equal(items, []int{1, 2, 3, 4}) {
		t.Errorf("got %v, and the input is now %v", got, items)
	}
}

func TestFilterReturnsNilOnlyForNil(t *testing.T) {
	if got := Filter([]int(nil), isEven); got != nil {
		t.Errorf("nil gave %#v", got)
	}
	for _, items := range [][]int{{}, {1}} {
		if got := Filter(items, isEven); got == nil || len(got) != 0 {
			t.Errorf("%#v gave %#v", items, got)
		}
	}
}

func TestMap(t *testing.T) {
	if got := Map([]int{2, 1}, strconv.Itoa); !slices.Equal(got, []string{"2", "1"}) {
		t.Errorf("got %q", got)
	}
	if got := Map(nil, strconv.Itoa); got == nil || len(got) != 0 {
		t.Errorf("nil gave %#v", got)
	}
}

func TestAppendNew(t *testing.T) {
	var got []int
	for _, n := range []int{2, 1, 2} {
		got = AppendNew(got, n)
	}
	if !slices.Equal(got, []int{2, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestOrEmpty(t *testing.T) {
	if got := OrEmpty([]int(nil)); got == nil || len(got) != 0 {
		t.Errorf("nil gave %#v", got)
	}
	if got := OrEmpty([]int{2, 1}); !slices.Equal(got, []int{2, 1}) {
		t.Errorf("got %v", got)
	}
}
