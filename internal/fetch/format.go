package fetch

// Format says how a value that has been read is shown, where its Kind does not.
type Format uint8

// JSON shows the structs among these as any other.
const (
	Plain           Format = iota
	HexDigits              // a String, as two digits for each byte
	Symbolic               // a Hex, as the symbol at that address
	FunctionPointer        // the same, but JSON keeps the address and has the name beside it
	Variant                // what a Choice reads: a Struct of "variant" and perhaps "value"
	Map                    // a Struct of "size" and "entries", an Array of Structs of "key" and "value"
	Interface              // a Struct of Go's raw words, "type", "value" and perhaps "text"
	Described              // the "text" of an error for which only its type and fields are known
	Time                   // Go's time.Time
	Duration               // Go's time.Duration
)

// NamesAddress reports whether the value is shown as the symbol that it points to.
func (f Format) NamesAddress() bool { return f == Symbolic || f == FunctionPointer }
