package fetch

// Format says how a value that has been read is shown, where its Kind does not.
type Format uint8

// JSON shows the structs among these as any other.
const (
	Plain     Format = iota
	HexDigits        // a String, as two digits for each byte
	Symbolic         // a Hex, as the symbol at that address
	Variant          // what a Choice reads: a Struct of "variant" and perhaps "value"
	Map              // a Struct of "size" and "entries", an Array of Structs of "key" and "value"
)
