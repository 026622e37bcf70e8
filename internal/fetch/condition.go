package fetch

// MaxComparisons is the number of comparisons that one condition may hold.
const MaxComparisons = 32

// Logic is the kind of a node in a Condition.
type Logic uint8

// The nodes of a Condition.
const (
	Compare Logic = iota
	Not           // of Left
	Both
	Either
)

// Condition joins comparisons. One whose value is unavailable is neither true
// nor false; a hit that this leaves undecided is reported as such.
type Condition struct {
	Logic       Logic
	Left, Right *Condition
	// Comparison is the Index of the Comparison that a Compare node stands for.
	Comparison int
}

// Relation is the operator of a Comparison.
type Relation uint8

// Strings take Is, IsNot and the last three.
const (
	Is Relation = iota
	IsNot
	Below
	AtMost
	Above
	AtLeast
	HasPrefix
	HasSuffix
	Fits // the pattern that Pieces make with a star between each two
)

// MaxPattern is the most bytes that the Pieces of a comparison hold together.
const MaxPattern = 63

// Comparison tests a scalar or a string at one site against a literal. If
// Value is a Struct of two strings, it tests them against each other.
type Comparison struct {
	Index    int
	Value    Value
	Relation Relation
	// Integer serves Signed values as an int64, and other integers as it is.
	Integer uint64
	Float   float64
	Text    string
	Pieces  []string
}
