package values

import (
	"cmp"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/fetch"
)

func holds(relation fetch.Relation, order int) bool {
	return [...]bool{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0}[relation]
}

// Whatever the literal, 64-bit integers must give the answer of exact arithmetic.
func TestIntegerComparisonsAreExact(t *testing.T) {
	nearPowerOfTwo := rapid.Custom(func(t *rapid.T) *big.Int {
		n := new(big.Int).Lsh(big.NewInt(rapid.Int64Range(-1, 1).Draw(t, "sign")), rapid.SampledFrom([]uint{0, 7, 8, 31, 32, 63, 64, 70}).Draw(t, "bit"))
		return n.Add(n, big.NewInt(rapid.Int64Range(-2, 2).Draw(t, "beside")))
	})
	rapid.Check(t, func(t *rapid.T) {
		literal := new(big.Rat).SetInt(nearPowerOfTwo.Draw(t, "literal"))
		literal.Add(literal, big.NewRat(rapid.Int64Range(-1, 1).Draw(t, "halves"), 2))
		bits := new(big.Int).And(nearPowerOfTwo.Draw(t, "value"), new(big.Int).SetUint64(1<<64-1)).Uint64()
		for _, size := range []int{1, 4, 8} {
			unused := 64 - 8*size
			signed, unsigned := int64(bits<<unused)>>unused, bits<<unused>>unused
			for relation := fetch.Is; relation <= fetch.AtLeast; relation++ {
				s := fetch.Comparison{Value: fetch.Value{Kind: fetch.Signed, Size: size}, Relation: relation}
				u := fetch.Comparison{Value: fetch.Value{Kind: fetch.Unsigned, Size: size}, Relation: relation}
				compareInteger(&s, literal)
				compareInteger(&u, literal)
				if holds(s.Relation, cmp.Compare(signed, int64(s.Integer))) != holds(relation, new(big.Rat).SetInt64(signed).Cmp(literal)) {
					t.Fatalf("%d, relation %d, %v became %+v", signed, relation, literal, s)
				}
				if holds(u.Relation, cmp.Compare(unsigned, u.Integer)) != holds(relation, new(big.Rat).SetUint64(unsigned).Cmp(literal)) {
					t.Fatalf("%d, relation %d, %v became %+v", unsigned, relation, literal, u)
				}
			}
		}
	})
}
